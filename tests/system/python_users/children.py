"""Three children of the given start method mint, and end with the generator still open."""

import json
import multiprocessing
import sys
import threading
import time

import oncely

ids = oncely.Snowflake("local")
ids.next()


def work(results, together):
    def mint_late():
        time.sleep(0.3)
        results.put((ids.batch(2000), [str(oncely.uuid4()) for _ in range(100)]))

    ids.next()
    together.wait(100)
    threading.Thread(target=mint_late).start()


if __name__ == "__main__":
    context = multiprocessing.get_context(sys.argv[1])
    results, together = context.SimpleQueue(), context.Barrier(3)
    children = [context.Process(target=work, args=(results, together)) for _ in range(3)]
    for child in children:
        child.start()
    answers = [results.get() for _ in children] + [(ids.batch(2000), [])]
    for child in children:
        child.join()
        assert child.exitcode == 0
    print(json.dumps(answers))
