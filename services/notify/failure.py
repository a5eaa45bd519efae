"""Why a message did not arrive."""

from http import HTTPStatus


class DeliveryError(Exception):
    """A failed attempt to send. Its text never quotes a library or a server, so it cannot hold a token."""

    def __init__(self, reason: str, lasting: bool = False, throttled: bool = False) -> None:
        super().__init__(reason)
        self.lasting = lasting
        """Sending the same message again cannot help."""
        self.throttled = throttled

    @classmethod
    def from_status(cls, status: int) -> "DeliveryError":
        if status == HTTPStatus.TOO_MANY_REQUESTS:
            return cls("the service asks for fewer messages (429)", throttled=True)
        if status in (HTTPStatus.BAD_REQUEST, HTTPStatus.REQUEST_ENTITY_TOO_LARGE):
            return cls(f"the service refused the message ({status}); check the address or chat", lasting=True)
        if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND, HTTPStatus.GONE):
            return cls(f"the service does not accept this token or address ({status})")
        if HTTPStatus.MULTIPLE_CHOICES <= status < HTTPStatus.BAD_REQUEST:
            return cls(f"the address redirects elsewhere ({status})")
        return cls(f"the service answered with error {status}")
