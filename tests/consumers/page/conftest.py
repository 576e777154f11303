import re
import shutil
import time

import pytest
from playwright.sync_api import sync_playwright

from tests.conftest import chromium, unavailable
from trustream import generate_shop
from trustream.stream.events import Forget, Item
from trustream.stream.replay import batches
from trustream.stream.synthetic.generator import generate

from .site import PATIENCE_MILLISECONDS, Person, Site

TURNED_DOWN = re.compile(r"status of (400|401|403|503)|net::ERR_(CONNECTION|EMPTY|FAILED|SOCKET)")
DESKTOP, PHONE = {"width": 1360, "height": 900}, {"width": 320, "height": 700}
SCREENS = {
    "desktop": {"viewport": DESKTOP},
    "phone": {"viewport": PHONE, "has_touch": True, "is_mobile": True},
    "firefox": {"viewport": DESKTOP},
}
# The other tests run at a phone's width with the slow ones.
MOST_TELLING_ON_A_PHONE = ("test_harm.py", "test_looks.py")
ALSO_IN_FIREFOX = [f"test_{name}.py" for name in ("filters", "focus", "harm", "shelves", "views")]


def pytest_generate_tests(metafunc):
    if "screen" in metafunc.fixturenames:
        file = metafunc.definition.path.name
        quick = ["desktop", "phone"] if file in MOST_TELLING_ON_A_PHONE else ["desktop"]
        names = [name for name in SCREENS if name != "firefox" or file in ALSO_IN_FIREFOX]
        screens = [pytest.param(n, marks=[] if n in quick else pytest.mark.slow) for n in names]
        metafunc.parametrize("screen", screens, indirect=True, scope="package")


@pytest.fixture(scope="package")
def playwright():
    with sync_playwright() as driver:
        yield driver


@pytest.fixture(scope="package")
def browser(playwright):
    return chromium(playwright)


@pytest.fixture(scope="package")
def firefox(playwright):
    """The system's own, driven through WebDriver BiDi. It looks up no host."""
    if not (path := shutil.which("firefox-esr") or shutil.which("firefox")):
        unavailable("there is no Firefox on PATH")
    offline = {"network.dns.disabled": True}
    return playwright.firefox.launch(
        channel="moz-firefox", executable_path=path, firefox_user_prefs=offline
    )


@pytest.fixture(scope="package")
def screen(request):
    """Notes script errors, missing routes, and whatever the content policy has to stop."""
    faults = []

    def on_console(message):
        if message.type == "error" and not TURNED_DOWN.search(message.text):
            faults.append(message.text)

    browser = request.getfixturevalue("firefox" if request.param == "firefox" else "browser")
    with browser.new_page(**SCREENS[request.param]) as page:
        page.set_default_timeout(PATIENCE_MILLISECONDS)
        page.clock.install()
        page.on("console", on_console)
        page.on("pageerror", lambda error: faults.append(error))
        yield Person(page, is_phone=request.param == "phone"), faults


@pytest.fixture
def person(screen):
    person, faults = screen
    faults.clear()
    # Tests move the page's clock on.
    person.page.clock.set_system_time(time.time())
    yield person
    person.page.goto("about:blank")
    person.page.mouse.move(0, 0)
    assert faults == []


def site_of(source, folder, **options):
    with Site(folder, **options) as site:
        for batch in batches(source, size=100_000):
            site.service.apply(batch)
        yield site


@pytest.fixture(scope="package")
def films(tmp_path_factory):
    source = generate(6_000, users=120, items=150)
    yield from site_of(source, tmp_path_factory.mktemp("films"), scale=(0.5, 5))


@pytest.fixture(scope="package")
def shop(tmp_path_factory):
    source = generate_shop(4_000, users=150, items=120)
    yield from site_of(source, tmp_path_factory.mktemp("shop"))


@pytest.fixture(scope="package")
def unused_users(films):
    return iter([user for user in films.model.users() if 20 < len(films.ratings(user)) < 100])


@pytest.fixture
def user(unused_users):
    """One with several pages of history, whom no other test has touched."""
    return next(unused_users)


@pytest.fixture(scope="package")
def spare(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("spare")) as site:
        yield site


@pytest.fixture
def blank(spare):
    """A service with no ratings, so that its scale can be set."""
    gone = [Item(item, deleted=True) for item in spare.model.items()]
    spare.service.publish([*map(Forget, spare.model.users()), *gone])
    spare.model.scale = (1, 5)
    return spare
