"""Times the Review page in Chromium with 5,000 rows: python -m benchmarks.review_page

The tests' small translator stands in for a model, so this measures the page and the server alone.
"""

import os
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from playwright.sync_api import CDPSession, Page, sync_playwright

from fairseq_mmt.research.experiments.provenance import hardware
from tests.helpers.served import SEAL, WAX, Shouter, running

ROWS, REPEATS = 5000, 5
# From an action in the page to the frame that shows its result.
TIMED = """async () => {
  const start = performance.now(), one = (selector) => document.querySelector(selector);
  const type = (field, text) => { field.value = text; field.dispatchEvent(new Event("input")); };
  const frame = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  ACTION;
  await frame();
  return performance.now() - start;
}"""
ACTIONS = {
    "a search": 'type(one("#search"), "number " + Math.ceil(Math.random() * 9))',
    "a filter": 'type(one("#search"), ""); one(".chip[aria-pressed=false]").click()',
    "the next page": 'one("#later").click()',
    "a keystroke, until it is on disk": """type(one("#rows textarea"), "Eine Robbe " + start);
        while (one("#review-saved").textContent != "All edits saved") await frame()""",
}


def write_table(folder: Path) -> Path:
    lines = ["id,sentence,image"]
    for number in range(ROWS):
        shutil.copy((SEAL, WAX)[number % 2], folder / f"{number}.png")
        kind = "grey" if number % 7 else "odd"
        lines.append(f"{number},a {kind} seal with number {number} lies by the sea,{number}.png")
    (table := folder / "captions.csv").write_text("\n".join(lines))
    return table


def milliseconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - start)


def reload(page: Page) -> None:
    page.reload()
    page.wait_for_selector("#rows textarea")


def processor_seconds(tools: CDPSession) -> float:
    """Of the server and the page's thread, which a busy machine hardly changes."""
    metrics = {
        metric["name"]: metric["value"]
        for metric in tools.send("Performance.getMetrics")["metrics"]
    }
    return time.process_time() + metrics["ThreadTime"]


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        running(folder, Shouter(), "--input", write_table(Path(folder))) as client,
        sync_playwright() as playwright,
    ):
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto((review := client.review()).url)
        page.get_by_text(f"0 of {ROWS:,} accepted").wait_for(timeout=600_000)
        tools = page.context.new_cdp_session(page)
        tools.send("Performance.enable", {"timeDomain": "threadTicks"})
        timers = {"the download": lambda: milliseconds(review.result)}
        for name, action in ACTIONS.items():
            timers[name] = lambda action=action: page.evaluate(TIMED.replace("ACTION", action))
        print(f"{ROWS:,} rows, median of {REPEATS}. {hardware()}, load {os.getloadavg()[0]:.1f}")
        print("| | Waited | Processor time |")
        for name, timer in timers.items():
            start = processor_seconds(tools)
            waited = statistics.median(timer() for _ in range(REPEATS))
            worked = 1000 * (processor_seconds(tools) - start) / REPEATS
            print(f"| {name} | {waited:,.0f} ms | {worked:,.0f} ms |")
        # Last, and with no processor time, since a new document may start that clock again.
        waited = statistics.median(milliseconds(lambda: reload(page)) for _ in range(REPEATS))
        print(f"| loading the page | {waited:,.0f} ms | |")


if __name__ == "__main__":
    main()
