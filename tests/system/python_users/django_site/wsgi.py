"""Can mint while it loads, so that a server which then forks hands down an open generator."""

import os

from django.core.wsgi import get_wsgi_application

from oncely.django import next_id

application = get_wsgi_application()
if os.environ.get("MINT_AT_IMPORT"):
    next_id()
