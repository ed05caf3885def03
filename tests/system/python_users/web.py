"""A WSGI application that mints before gunicorn forks its workers."""

import json
import os

import oncely

ids = oncely.Snowflake("local")
first = ids.next()
oncely.uuid7()


def application(environ, start_response):
    start_response("200 OK", [])
    answer = {"pid": os.getpid(), "first": first, "ids": [ids.next(), *ids.batch(200)],
              "uuids": [str(oncely.uuid7()) for _ in range(20)]}
    return [json.dumps(answer).encode()]
