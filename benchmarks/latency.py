"""A relay that adds 10 ms each way, and limits nothing: `python -m benchmarks.latency PORT TARGET_PORT`."""

import asyncio
import sys
from contextlib import suppress

_ONE_WAY = 0.010
_BUFFER = 1 << 20


async def _pump(reader, writer):
    clock, waiting = asyncio.get_running_loop().time, asyncio.Queue(256)

    async def read():
        with suppress(OSError):
            while data := await reader.read(_BUFFER):
                await waiting.put((clock() + _ONE_WAY, data))
        await waiting.put(None)

    reading = asyncio.create_task(read())
    with suppress(OSError):
        while item := await waiting.get():
            await asyncio.sleep(item[0] - clock())
            writer.write(item[1])
            await writer.drain()
    reading.cancel()
    writer.close()


async def _serve(port, target):
    async def relay(reader, writer):
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", target, limit=_BUFFER)
        await asyncio.gather(_pump(reader, far_writer), _pump(far_reader, writer))

    await (await asyncio.start_server(relay, "127.0.0.1", port, limit=_BUFFER)).serve_forever()


if __name__ == "__main__":
    asyncio.run(_serve(*map(int, sys.argv[1:])))
