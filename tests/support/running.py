"""A whole trap in a thread, to be shown photos, with its page."""

import json
import queue
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from datetime import timedelta

from trapline import clock
from trapline.cameras import Camera
from trapline.cameras.simulated import frame_of
from trapline.config import TrapConfig
from trapline.config.address import Address
from trapline.reports.report import build_report
from trapline.service.startup import open_trap
from trapline.simulator.timelapse import Shot
from trapline.store.database import read_store
from trapline.web.page.app import create_page
from trapline.web.page.host import access_of
from trapline.web.server import listen, serving


class Running(Camera):
    def __init__(self, config):
        self.config, self.trap = config, Future()
        self._frames, self._counts = queue.Queue(), queue.Queue()

    def poll(self):
        return [self._frames.get() for _ in range(self._frames.qsize())]

    def run(self):
        with open_trap(self.config) as trap:
            self.trap.set_result(trap)
            trap.run(self, False, lambda _pixels, counts: self._counts.put(counts))

    def show(self, pixels, days_ago=0):
        self._frames.put(frame_of(Shot(clock.now() - timedelta(days_ago), pixels, 0, [], [])))
        return self._counts.get(timeout=60)

    def rows(self, query, *values):
        with read_store(self.config.state) as db:
            return db.execute(query, values).fetchall()

    def catches(self, label):
        return [id_ for (id_,) in self.rows("SELECT id FROM catches WHERE label IS ?", label)]

    def messages(self, topic):
        rows = self.rows("SELECT payload FROM outbox WHERE topic LIKE ?", f"%/{topic}")
        return [json.loads(payload) for (payload,) in rows]

    def cards(self):
        with read_store(self.config.state) as db:
            return build_report(db).cards

    def name(self, catches, label, **fields):
        return self.client.post("/review", data={"catch": catches, "label": label, **fields})


@contextmanager
def running(state, **settings):
    """`client` asks the page directly, and `url` is for a browser."""
    site = Running(TrapConfig(**{"state": state, "trap_id": "bay-1", **settings}))
    with ThreadPoolExecutor(1) as thread, listen(Address("127.0.0.1", 0)) as listener:
        loop, port = thread.submit(site.run), listener.getsockname()[1]
        trap = site.trap.result(timeout=60)
        try:
            site.access = access_of(site.config, port)
            app = create_page(site.config, site.access, trap.live_state)
            site.client, site.url = app.test_client(), f"http://127.0.0.1:{port}"
            with serving(app, listener):
                yield site
        finally:
            trap.stop()
        loop.result()
