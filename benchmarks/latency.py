"""A relay that adds to each round trip, and limits nothing: `python -m benchmarks.latency PORT TARGET_PORT MILLISECONDS`."""

import asyncio
import sys
from contextlib import suppress

_BUFFER = 1 << 20


async def _pump(reader, writer, delay):
    clock, waiting = asyncio.get_running_loop().time, asyncio.Queue(256)

    async def read():
        with suppress(OSError):
            while data := await reader.read(_BUFFER):
                await waiting.put((clock() + delay, data))
        await waiting.put(None)

    reading = asyncio.create_task(read())
    with suppress(OSError):
        while item := await waiting.get():
            await asyncio.sleep(item[0] - clock())
            writer.write(item[1])
            await writer.drain()
    reading.cancel()
    writer.close()


async def _serve(port, target, milliseconds):
    one_way = milliseconds / 2000

    async def relay(reader, writer):
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", target, limit=_BUFFER)
        await asyncio.gather(_pump(reader, far_writer, one_way), _pump(far_reader, writer, one_way))

    await (await asyncio.start_server(relay, "127.0.0.1", port, limit=_BUFFER)).serve_forever()


if __name__ == "__main__":
    asyncio.run(_serve(*map(int, sys.argv[1:])))
