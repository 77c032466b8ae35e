"""JetStream's requests, in plain JSON: nats-py's classes drop the settings they do not know."""

import json
from typing import Any

from nats.aio.client import Client
from nats.errors import NoRespondersError

from rngwatch.sources.retry import Down

ANSWER_SECONDS = 3.0
Json = dict[str, Any]

NO_CONSUMER = 10014
NO_MESSAGE = 10037
FILTER_NOT_SUBSET = 10093
TOO_MANY_PENDING = 10121


class Refusal(Down):
    """An error that JetStream answered with."""

    def __init__(self, error: Json) -> None:
        super().__init__(f"JetStream said: {error.get('description')}")
        self.code = error.get("err_code")


async def ask(client: Client, request: str, **body: Any) -> Json:
    """Return the answer to a request such as `STREAM.INFO.name`. Raises Down if it is an error."""
    payload = json.dumps(body).encode() if body else b""
    try:
        # Devices may be allowed to hear the usual replies, under `_INBOX.*.*`, for their own
        # acknowledgements. A reply with bits comes to an inbox of two levels, as a pull's does.
        has_bits = request.startswith("STREAM.MSG.GET.")
        reply = await client.request(f"$JS.API.{request}", payload, ANSWER_SECONDS, has_bits)
    except NoRespondersError:
        raise Down("JetStream is not enabled on the server") from None
    answer: Json = json.loads(reply.data)
    if "error" in answer:
        raise Refusal(answer["error"])
    return answer


async def look_up(client: Client, request: str, missing: int, **body: Any) -> Json | None:
    """Return the answer to a request, or None if it is the error `missing`."""
    try:
        return await ask(client, request, **body)
    except Refusal as refusal:
        if refusal.code == missing:
            return None
        raise
