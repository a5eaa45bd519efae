"""Replies that a hook can give in place of the true one.

A hook takes a `Request` and returns a `Reply`, or None to let the request through.
"""

from tests.local_exchange.shapes import Reply

HANG = Reply(0, "Keeps the connection open and says nothing.")
DROP = Reply(0, "Closes the connection.")
SERVER_ERROR = Reply(500, "Internal Server Error")
MAINTENANCE = Reply(503, {"code": -1, "msg": "System is under maintenance."})
NOT_FOUND = Reply(404, "Not Found")
RATE_LIMIT = Reply(429, {"code": -1003, "msg": "Too many requests."})
REGION_BLOCK = Reply(451, {"code": 0, "msg": "Service unavailable from a restricted location."})
CAPTIVE_PORTAL = Reply(200, "<html><body>Sign in to use the hotel's network</body></html>")
CUT_OFF = Reply(200, '[[1700000000000,"1.0","1.')


def ban(until_ms):
    return Reply(418, {"code": -1003, "msg": f"Way too many requests; IP banned until {until_ms}."})


def failing(reply, kinds=None, coin=None, times=float("inf")):
    """A hook that gives `reply` to the next `times` requests of these kinds, or for this coin."""

    def hook(request):
        nonlocal times
        if times <= 0 or (kinds and request.kind not in kinds) or (coin and not request.is_for(coin)):
            return None
        times -= 1
        return reply

    return hook
