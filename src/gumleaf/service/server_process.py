"""Runs the Prefect server: `python -m gumleaf.service.server_process PORT`."""

import gc
import sys

from gumleaf.service.children import when_asked_to_stop


def main(port: int) -> None:
    gc.disable()  # Start-up makes a great many objects and next to no garbage.
    import uvicorn
    from prefect.server.api.server import create_app

    config = uvicorn.Config(create_app(), host="127.0.0.1", port=port, log_level="error", timeout_graceful_shutdown=5)
    server = uvicorn.Server(config)
    gc.freeze()
    gc.enable()
    when_asked_to_stop(lambda: setattr(server, "should_exit", True))
    server.run()


if __name__ == "__main__":
    main(int(sys.argv[1]))
