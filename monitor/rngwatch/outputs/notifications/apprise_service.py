"""One chat or paging service, through Apprise. Only this file imports it.

Apprise tells only whether a message went out, and logs the rest with its URLs. So its logs are
turned off, and the answers to its requests are read on their way back.
"""

import logging
import threading
from typing import Any, cast
from urllib.parse import parse_qs

import requests
from apprise import Apprise, AppriseAsset, NotifyFormat, NotifyType

from rngwatch.outputs.notifications.chat import Payload, message
from rngwatch.outputs.notifications.refusal import Refusal
from rngwatch.sources.retry import Down, explain
from rngwatch.support.errors import UserError

_LOGGERS = "apprise", "urllib3", "requests_oauthlib", "oauthlib"
_TYPES = {"critical": NotifyType.FAILURE, "warning": NotifyType.WARNING, None: NotifyType.SUCCESS}
_KEYS = "dedup", "entity_id"
"""What pagers call an alert's key. With one key for all, any all-clear would resolve them all."""
_MOST_ROOM = 2000
_UNESCAPED = 0.75
"""The share of a service's limit that a message may fill before Apprise adds its escapes."""


class Service:
    """The service behind an Apprise URL."""

    def __init__(self, url: str) -> None:
        self.url = url
        asset = AppriseAsset(
            app_id="rngwatch",
            app_desc="rngwatch",
            image_url_mask="",
            image_url_logo="",
            http_redirects=False,
        )
        self._plugin = cast(Any, Apprise.instantiate(url, asset))
        if self._plugin is None:
            raise UserError("expected a URL that Apprise takes, such as discord://ID/TOKEN")
        options = self._plugin.template_args
        self.is_pager = "map" in options.get("action", {}).get("values", ())
        """Whether it keeps an alert for each alarm, which an all-clear resolves."""
        given = parse_qs(url.partition("?")[2].lower())
        if self.is_pager and not given.keys() & {"action", *_KEYS}:
            self._plugin.action = "map"  # or an all-clear would page someone
        self._keys = [key for key in _KEYS if key in options and key not in given]
        self._overflow = None if "overflow" in given else "truncate"

    def send(self, payloads: list[Payload]) -> None:
        """Send one message, or raise Down. It blocks."""
        plugin = self._plugin
        title, body, severity = message(
            payloads, int(_UNESCAPED * min(plugin.body_maxlen or _MOST_ROOM, _MOST_ROOM))
        )
        for key in self._keys:
            setattr(plugin, key, payloads[0]["incident"])
        _attempt.is_open, _attempt.failure = True, None
        try:
            is_sent = plugin.notify(
                body=body,
                title=title,
                notify_type=_TYPES[severity],
                body_format=NotifyFormat.TEXT,
                overflow=self._overflow,
            )
        finally:
            _attempt.is_open = False
        if not is_sent:
            raise _attempt.failure or Down(f"{plugin.service_name} did not take the message")


class _Attempt(threading.local):
    """The attempt that this thread is making, and how its latest request failed."""

    is_open = False
    failure: Down | None = None

    def stop_if_told_to_wait(self) -> None:
        """Keep a plugin from trying again by itself, too soon or after a sleep of any length."""
        if isinstance(self.failure, Refusal) and self.failure.wait:
            raise self.failure


def _watched_send(session: requests.Session, request: Any, **options: Any) -> requests.Response:
    if not _attempt.is_open:
        return _plain_send(session, request, **options)
    _attempt.stop_if_told_to_wait()
    try:
        response = _plain_send(session, request, **options)
    except requests.RequestException as error:
        _attempt.failure = Down(explain(_first_cause(error)))
        raise
    status = response.status_code
    _attempt.failure = Refusal(status, response.headers) if status >= 300 else None
    _attempt.stop_if_told_to_wait()
    return response


def _first_cause(error: BaseException) -> BaseException:
    while cause := error.__cause__ or error.__context__:
        error = cause
    return error


_attempt = _Attempt()
# The plugins call `requests.post` themselves, and have no place for a hook.
_plain_send = requests.Session.send
requests.Session.send = _watched_send  # type: ignore[assignment]
for _name in _LOGGERS:
    logging.getLogger(_name).setLevel(logging.CRITICAL + 1)
