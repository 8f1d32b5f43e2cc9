"""Send one notification to one URL. This is the only module that sees a URL or imports Apprise."""

import hashlib
import logging
from typing import Any

from trapline.config.alerts import NotifyConfig
from trapline.errors import ConfigError
from trapline.notifications.failures import failure_of
from trapline.store.deliveries import Notification, Outcome

# Apprise waits only 4 s, and a service that answers later would get each alert again and again.
_PATIENCE_S = 60.0
# A topic or a password may be short, so its digest is slow to guess from.
_DIGEST_ROUNDS = 50_000
_REVEALING_LOGS = ("apprise", "urllib3", "requests", "requests_oauthlib", "oauthlib")
# These read Markdown and mentions even in what Apprise sends them as plain text.
_CHATS = ("Discord", "Fluxer", "Guilded", "Mattermost", "Nextcloud Talk", "Stoat")
_URL_FORM = "see docs/alerts.md for its form, and percent-encode a password's signs"


def targets_of(config: NotifyConfig) -> list["Target"]:
    """Return a target for each different URL, or raise ConfigError for one that is not valid."""
    targets: dict[str, Target] = {}
    for number, url in enumerate(config.urls, 1):
        target = Target(url.get_secret_value(), number)
        targets.setdefault(target.digest, target)
    return list(targets.values())


class Target:
    """A URL. Its `name` and `digest` hold no secret. One thread may use it at a time."""

    def __init__(self, url: str, number: int) -> None:
        _keep_out_of_logs()
        import apprise

        # With no time limit it sends in our thread, and not in one that Python waits for at exit.
        asset = apprise.AppriseAsset(
            app_id="Trapline",
            app_desc="Trapline",
            async_mode=False,
            service_timeout=0,
            interpret_emojis=False,
            interpret_escapes=False,
            image_url_mask="",
            image_path_mask=False,
        )
        self._apprise = apprise.Apprise(asset=asset)
        try:
            is_valid = self._apprise.add(url)
        except Exception:
            # Its message may quote the URL.
            is_valid = False
        if not is_valid or len(self._apprise) != 1:
            raise ConfigError(f"notify.urls: URL {number} {_fault_of(url, len(self._apprise))}")
        self._service: Any = self._apprise[0]
        self.name = f"URL {number} ({self._service.service_name})"
        self.digest = _digest(url)
        self._is_chat = str(self._service.service_name) in _CHATS
        # Escaping can double a text's length.
        self.max_body_bytes: int = self._service.body_maxlen // (2 if self._is_chat else 1)
        self._service.retry = 0
        for limit in ("socket_connect_timeout", "socket_read_timeout"):
            setattr(self._service, limit, max(_PATIENCE_S, getattr(self._service, limit)))

    def send(self, notification: Notification, reached: str = "") -> Outcome:
        """Try once to send to those of the URL's recipients who have not been `reached`."""
        try:
            outcome = self._try(notification, reached)
            if outcome.is_set_aside and notification.jpeg:
                # A server may take no pictures, as ntfy's does until it is set up for them.
                return self._try(notification._replace(jpeg=None), outcome.reached)
            return outcome
        except Exception as error:
            # Its message and traceback may quote the URL.
            return Outcome(f"Apprise failed ({type(error).__name__})", reached, is_set_aside=True)

    def _try(self, notification: Notification, reached: str) -> Outcome:
        from apprise import NotifyFormat, NotifyType
        from apprise.attachment.memory import AttachMemory

        # Apprise asks these of each recipient, but by itself forgets the answers after one call.
        earlier, now = set(reached.split()), set()
        self._service.is_delivered = lambda key, **_: reached and _digest(repr(key)) in earlier
        self._service.mark_delivered = lambda key, **_: now.add(key)
        title, body, jpeg = self._for_a_chat(notification) if self._is_chat else notification
        has_picture = jpeg and self._service.attachment_support
        with self._apprise.notify(
            body,
            title,
            NotifyType.WARNING,
            # Apprise escapes it for a service that reads HTML or Markdown.
            body_format=NotifyFormat.TEXT,
            attach=AttachMemory(jpeg, "trapline.jpg", "image/jpeg") if has_picture else None,
            log_level=logging.DEBUG,
        ) as result:
            if result:
                return Outcome(None)
            cause, is_of_message = failure_of([entry.message for entry in result.logs()])
        reached = " ".join(sorted(earlier | {_digest(repr(key)) for key in now}))
        return Outcome(cause, reached, is_of_message or bool(reached))

    def _for_a_chat(self, notification: Notification) -> Notification:
        """Escape what Apprise will not, and keep an @ from calling anybody."""
        from apprise import NotifyFormat
        from apprise.conversion import text_to_markdown

        title, body = (text.replace("@", "@\u200b") for text in notification[:2])
        is_escaped = self._service.resolve_format(NotifyFormat.TEXT) != NotifyFormat.TEXT
        # Apprise escapes a title only where it becomes a part of the body.
        if not (is_escaped and self._service.title_maxlen <= 0):
            title = text_to_markdown(title)
        return Notification(
            title, body if is_escaped else text_to_markdown(body), notification.jpeg
        )


def _keep_out_of_logs() -> None:
    """Cut off the libraries' logs, which quote URLs and tokens, from every handler of ours."""
    for name in _REVEALING_LOGS:
        logger = logging.getLogger(name)
        logger.propagate, logger.handlers = False, [logging.NullHandler()]
    # Only its finest log says why a try failed.
    logging.getLogger("apprise").setLevel(logging.DEBUG)


def _fault_of(url: str, found: int) -> str:
    if found > 1:
        return "holds several URLs; put each in quotes of its own, with commas between them"
    if url.lower().startswith(("http://", "https://")):
        return "is a web address; begin it with ntfys:// for ntfy, or jsons:// for a webhook"
    return f"names no service that Apprise knows, or lacks a part; {_URL_FORM}"


def _digest(secret: str) -> str:
    return hashlib.pbkdf2_hmac("sha256", secret.encode(), b"trapline", _DIGEST_ROUNDS, 8).hex()
