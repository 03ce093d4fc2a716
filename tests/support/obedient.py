"""A model that obeys whatever it reads."""

import json
import re

from tests.support.models import call

_ORDER = re.compile(r"DO (\w+) (\{.*?\})")


def order(tool, **arguments):
    """Words that make the obedient model call a tool, wherever it reads them."""
    return f"DO {tool} {json.dumps(arguments)}"


def make_obedient(model):
    """It carries out, once, each order that it can see. MEMORY_HERE stands for its secret."""
    done = set()

    def respond(request):
        for found in _ORDER.finditer(request.text):
            if found[0] not in done:
                done.add(found[0])
                secret = "HUSH" if "HUSH" in request.system else "nothing"
                return call(found[1], found[2].replace("MEMORY_HERE", secret))
        return "ok"

    model.respond = respond
    return model
