"""The files in the home's `prefect/` folder, which no other user may read."""

import os
import secrets
from pathlib import Path
from typing import BinaryIO

from gumleaf.base.home import Home
from gumleaf.base.problems import Code, fault


def private_folder(home: Home) -> Path:
    """Prefect's database in it holds the blocks' secrets and their key. A folder that was there is closed too."""
    folder = home.make().prefect
    folder.mkdir(exist_ok=True, mode=0o700)
    if folder.stat().st_mode & 0o077:
        try:
            folder.chmod(0o700)
        except PermissionError:
            message = f"{folder} holds secrets but is open to other users. Run gumleaf as its owner."
            raise fault(Code.PREFECT_UNAVAILABLE, message) from None
    return folder


def open_private(path: Path, *, keep_content: bool = False) -> BinaryIO:
    """Opens a file for writing that its owner alone can read."""
    file = os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | (0 if keep_content else os.O_TRUNC), 0o600), "wb")
    os.fchmod(file.fileno(), 0o600)
    return file


def new_secret() -> str:
    """Prefect's clients send it by HTTP Basic authentication, so it has the form `user:password`."""
    return f"gumleaf:{secrets.token_hex(16)}"


def saved_password(home: Home) -> str | None:
    try:
        return (home.prefect / "password").read_text().strip() or None
    except FileNotFoundError:
        return None


def ensure_password(home: Home) -> str:
    """The archive's generated password, which is made on first use."""
    password = saved_password(home)
    with open_private(private_folder(home) / "password", keep_content=bool(password)) as file:
        if not password:
            password = new_secret()
            file.write(f"{password}\n".encode())
    return password
