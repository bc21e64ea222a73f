"""Work that someone has asked for, as rows in the catalogue. It outlasts the processes that carry it."""
