"""Finds what is packed inside a file, and sees to it that clamd reads each part.

clamd says OK for much that it did not read: Zip64 and LZMA members, a second archive behind the first, whole MP3s. So
gumleaf searches each file for the starts of packed parts, at any offset, and unpacks them itself. It sends each part to
clamd as a file of its own, unless clamd is known to have opened it. A part that gumleaf cannot unpack is a doubt, and a
file with a doubt is not clean.
"""
