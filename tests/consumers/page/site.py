"""A service in the test's process, and a person at its page."""

import math
import time
from urllib.parse import urlencode

from playwright.sync_api import expect

from tests.support.serving import Rig

PATIENCE_MILLISECONDS = 60_000
DOUBLE_TAP_PIXELS, DOUBLE_TAP_SECONDS = 50, 0.5

expect.set_options(timeout=PATIENCE_MILLISECONDS)


class Site(Rig):
    def __init__(self, folder, auto_tune=False, **options):
        """A fit would change the lists while a test looks at them."""
        super().__init__(folder, auto_tune=auto_tune, **options)

    def __enter__(self):
        self.start()
        return self

    @property
    def model(self):
        return self.service.model

    @property
    def port(self):
        return int(self.url.rpartition(":")[2])

    def send(self, *events):
        self.client.post("/v1/events", json=events).raise_for_status()

    def events(self, user):
        history = self.model.history(user)
        return [(past.item, past.action or past.rating, past.timestamp) for past in history]

    def ratings(self, user):
        history = self.model.history(user)
        return {past.item: past.rating for past in history if past.action is None}


def middle_of(target):
    target.scroll_into_view_if_needed()
    box = target.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


class Person:
    """Uses a mouse on a desktop, and a finger on a phone."""

    def __init__(self, page, is_phone):
        self.page, self.is_phone = page, is_phone
        self.find = page.locator
        self._last_tap = (0, 0), 0

    def open(self, site, **view):
        self.page.goto(f"{site.url}/#{urlencode(view)}")

    def act(self, site, **view):
        self.open(site, **view)
        self.press_button("Act as this user")

    def go_to(self, title):
        self.press(self.find("nav a", has_text=title))

    def filter_by(self, field, test, value):
        if not self.find("#filters details[open]").count():
            self.press(self.find("#filters summary"))
        self.add_condition(field, test, value)

    def add_condition(self, field, test, value):
        self.page.get_by_label("Attribute", exact=True).select_option(field)
        self.page.get_by_label("Test", exact=True).select_option(label=test)
        box = self.page.get_by_label("Value", exact=True)
        if box.evaluate("box => box.matches('select')"):
            box.select_option(label=value)
        else:
            box.fill(value)
        self.press_button("Add")

    def press(self, target):
        if not self.is_phone:
            target.click()
            return
        # Scrolling takes no time here, so taps on two things could pass for a double tap.
        place, (last_place, last_time) = middle_of(target), self._last_tap
        if math.dist(place, last_place) < DOUBLE_TAP_PIXELS:
            time.sleep(max(0, last_time + DOUBLE_TAP_SECONDS - time.monotonic()))
        target.tap()
        self._last_tap = place, time.monotonic()

    def press_button(self, name, within=None):
        self.press((within or self.page).get_by_role("button", name=name, exact=True))

    def press_twice(self, target, between):
        """Both at one place on the screen, whatever has come to lie there."""
        place = middle_of(target)
        self.press(target)
        between()
        (self.page.touchscreen.tap if self.is_phone else self.page.mouse.click)(*place)

    def rows(self, name):
        """The rows of a list, which a phone may have to turn to."""
        if self.is_phone and self.find("#lists").get_attribute("data-tab") != name:
            self.press_button(name.capitalize())
        rows = self.find(f"#{name} .item")
        expect(rows.first).to_be_visible()
        return rows

    def items(self, name):
        rows = self.find(f"#{name} .item")
        return rows.evaluate_all("rows => rows.map(row => row.dataset.item)")

    def expect_items(self, name, items):
        self.page.wait_for_function(
            """([name, items]) => JSON.stringify(items) === JSON.stringify(
                [...document.querySelectorAll(`#${name} .item`)].map(row => row.dataset.item))""",
            arg=[name, list(items)],
        )

    def expect_list(self, name, entries):
        self.expect_items(name, [entry.item for entry in entries])

    def expect_saved(self, text=""):
        expect(self.find(".notice.saved")).to_contain_text(text)

    def leave_list(self):
        if self.is_phone:
            self.press_button("Update it")
        else:
            self.page.mouse.move(0, 0)

    def glossary(self, name):
        return self.page.evaluate(f"import('./static/glossary.js').then(words => words.{name})")

    def wait_a_poll(self):
        self.page.clock.fast_forward(1_000)
