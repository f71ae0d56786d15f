"""The Chromium on PATH, and pages that keep a list of all that should not happen in them."""

import json
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from support.peers import program

PATIENCE_MS = 30_000
QUIET_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextmanager
def chromium():
    expect.set_options(timeout=PATIENCE_MS)
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=program("chromium"), args=QUIET_FLAGS) as browser,
    ):
        yield browser


@contextmanager
def watched_page(browser, address, token=None, width_px=1920, height_px=1080, **options):
    """`page.complaints` gathers console errors, exceptions, alerts and requests to other hosts."""
    viewport = {"width": width_px, "height": height_px}
    with browser.new_context(base_url=address, viewport=viewport, **options) as context:
        context.set_default_timeout(PATIENCE_MS)
        if token:
            context.add_init_script(f"sessionStorage.setItem('ferrosight-token', {json.dumps(token)})")
        page = context.new_page()
        page.complaints, page.requested = [], []

        def on_request(request):
            page.requested.append(request.url)
            if not request.url.removeprefix("blob:").startswith((f"{address}/", "data:")):
                page.complaints.append(f"a request to {request.url}")

        def on_dialog(dialog):
            if dialog.type != "confirm":
                page.complaints.append(f"an alert: {dialog.message}")
            dialog.accept()

        page.on("request", on_request)
        page.on("dialog", on_dialog)
        page.on("console", lambda message: message.type == "error" and page.complaints.append(message.text))
        page.on("pageerror", lambda error: page.complaints.append(error.stack or error.message))
        yield page


def excuse(page, text):
    """Chromium itself logs each refused or failed request. A test that causes one says so."""
    page.complaints[:] = [each for each in page.complaints if not (each.startswith("Failed to load") and text in each)]


def memory(page):
    """After collecting garbage."""
    session = page.context.new_cdp_session(page)
    for _ in range(2):
        session.send("HeapProfiler.collectGarbage")
    counters, heap = session.send("Memory.getDOMCounters"), session.send("Runtime.getHeapUsage")
    session.detach()
    return {"nodes": counters["nodes"], "listeners": counters["jsEventListeners"], "heap_kb": heap["usedSize"] // 1000}
