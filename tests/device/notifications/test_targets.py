"""One try at one URL, against real servers."""

import logging

import pytest

from support.inboxes import SECRET
from support.simulated_trap import thumbnail
from trapline.config import TrapConfig
from trapline.errors import ConfigError
from trapline.notifications.targets import Target, targets_of
from trapline.settings import load_settings
from trapline.store.deliveries import Notification

ODD = r"Almería <b>&amp; *7* _x_ [a](b) :smile: \n \u0041 =?utf-8?q?x?= 温室"


def test_users_text_stays_text_and_the_picture_arrives_whole(webhook, mail):
    sent = Notification(f"Title {ODD}", f"Body {ODD}", thumbnail())
    webhook.start(), mail.start()
    for url in (f"{webhook.url}?emojis=yes", webhook.ntfy_url, mail.url()):
        assert Target(url, 1).send(sent).cause is None
    assert webhook.received + mail.received == [sent] * 3

    for url in (f"{webhook.url}?format=markdown", f"{mail.url()}&format=html"):
        assert Target(url, 1).send(sent).cause is None
    assert r"\*7\* \_x\_ \[a\]\(b\)" in webhook.received[-1].body
    assert "&lt;b&gt;&amp;amp;" in mail.received[-1].body


@pytest.mark.parametrize("form", ["", "?format=markdown"])
@pytest.mark.parametrize("service", ["discord://{id}/{token}", "mmost://{host}/{token}"])
def test_a_chat_shows_users_text_as_text_and_calls_nobody(webhook, monkeypatch, service, form):
    host = f"127.0.0.1:{webhook.start().port}"
    monkeypatch.setattr("apprise.plugins.discord.NotifyDiscord.notify_url", f"http://{host}")
    target = Target(service.format(id="1" * 24, token="t" * 64, host=host) + form, 1)
    assert target._service.service_name == "Mattermost" or host in target._service.notify_url
    name, shown = "bay_1_ ||[a](b)|| @everyone", r"bay\_1\_ \|\|\[a\]\(b\)\|\| @" + "\u200beveryone"
    assert target.send(Notification(name, name)).cause is None
    (received,) = webhook.received
    assert shown in received.title and received.body == shown


def test_a_server_that_takes_no_pictures_gets_the_words(webhook):
    webhook.start().status_of = lambda message: 400 if message.jpeg else 200
    assert Target(webhook.ntfy_url, 1).send(Notification("a", "b", thumbnail())).cause is None
    assert webhook.received == [("a", "b", None)]


def test_one_unknown_recipient_does_not_repeat_the_mail_to_the_others(mail):
    mail.start().unknown = {"b@example.org"}
    url, message = mail.url("a@example.org,b@example.org"), Notification("a", "b")
    first = Target(url, 1).send(message)
    assert (first.cause, first.is_set_aside) == ("it does not know the address (550)", True)
    assert Target(url, 1).send(message, first.reached) == first
    mail.unknown = {"copy@example.org"}
    assert Target(url, 1).send(message, first.reached).cause is None
    assert Target(f"{mail.url()}&cc=copy@example.org", 1).send(message).cause is None
    assert [one["To"][0] for one in mail.mails] == ["a", "b", "g"]


def test_a_failure_is_named_and_no_secret_reaches_any_log(webhook, mail, caplog):
    def cause_at(url):
        # A message's own words must not pass for the server's.
        return Target(url, 1).send(Notification("error=404", "timed out")).cause

    caplog.set_level(1)
    caplog.set_level(logging.ERROR, "mail.log")
    assert cause_at(webhook.ntfy_url) == cause_at(mail.url()) == "it refused the connection"
    webhook.start().status_of = lambda _: 401
    mail.start()
    assert cause_at(webhook.ntfy_url) == "it refused the password or token (401)"
    assert cause_at(mail.url(password=SECRET * 2)) == "it refused the password or token (535)"
    assert cause_at(webhook.url.replace("json", "jsons")) == "it does not speak TLS on this port"
    webhook.status_of = lambda _: 503
    assert cause_at(webhook.url) == "it answered with an error (503)"
    assert SECRET not in caplog.text


@pytest.mark.parametrize(
    ("urls", "cause"),
    [
        (f'"ntfy://127.0.0.1/{SECRET}"', "must be a list"),
        (f'["127.0.0.1/{SECRET}"]', "begin a URL with its service"),
        (f'["ntfy://127.0.0.1/{SECRET}\u200b"]', "invisible"),
        (f"[ntfy://127.0.0.1/{SECRET}]", "not valid TOML"),
        (f'["ntfy://127.0.0.1/a", "nfty://127.0.0.1/{SECRET}"]', "URL 2 names no service"),
        (f'["https://127.0.0.1/{SECRET}"]', "jsons:// for a webhook"),
        (f'["tgram://{SECRET}"]', "lacks a part"),
        (f'["json://127.0.0.1/{SECRET}, json://127.0.0.1/b"]', "several URLs"),
    ],
)
def test_a_wrong_url_is_refused_with_its_cause_and_is_not_quoted(tmp_path, caplog, urls, cause):
    caplog.set_level(1)
    (path := tmp_path / "trap.toml").write_text(f"[notify]\nurls = {urls}", "utf-8")
    with pytest.raises(ConfigError, match=cause) as refusal:
        targets_of(load_settings(TrapConfig, path).notify)
    assert SECRET not in str(refusal.value) + caplog.text


def test_a_limit_in_quotes_is_refused_for_its_quotes(tmp_path):
    (path := tmp_path / "trap.toml").write_text('[alerts]\nper_week = { whitefly = "100" }')
    with pytest.raises(ConfigError, match="whitefly: it must be a whole number, without quotes"):
        load_settings(TrapConfig, path)


def test_a_url_given_twice_is_one_target_and_the_settings_never_print_it(webhook):
    config = TrapConfig(notify={"urls": [webhook.url, f" {webhook.url}\n", webhook.ntfy_url]})
    assert [one.name for one in targets_of(config.notify)] == ["URL 1 (JSON)", "URL 3 (ntfy)"]
    assert SECRET not in f"{config} {config!r}"
