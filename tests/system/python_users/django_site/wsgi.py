"""Can mint while it loads, so that a server which then forks hands down an open generator."""

import os
import time

from django.core.wsgi import get_wsgi_application

from oncely.django import next_id

application = get_wsgi_application()
if os.environ.get("MINT_AT_IMPORT"):
    next_id()
if os.environ.get("LINGER_AFTER_REPLY"):  # as a thread does on a busy host
    import uwsgi
    uwsgi.after_req_hook = lambda: time.sleep(0.3)
