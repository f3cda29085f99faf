"""Make reports/example and docs/report.png from the sample book. The picture needs chromium on PATH."""

import os
import shutil
from pathlib import Path

from playwright.sync_api import sync_playwright

from lossmodel.config import load_config
from lossmodel.report import write_report
from lossmodel.workflow import analyse

ROOT = Path(__file__).resolve().parent.parent
EXAMPLE = ROOT / "reports" / "example"

# The picture is the first screen with the first segment's plots moved up under it.
ARRANGE = """() => {
    const [summary, segment] = ['#summary', '.segment'].map(name => document.querySelector(name));
    summary.after(segment);
    segment.style.marginTop = '1rem';
    segment.querySelector('.exhibit').closest('.topic') || segment.querySelector('.exhibit').remove();
    return segment.querySelector('.plots').getBoundingClientRect().bottom;
}"""


def write_example() -> None:
    results = analyse(load_config(ROOT / "configs" / "motor.yaml"))
    # The resolved config holds absolute paths, which mean nothing on another machine.
    config = results.run.config.replace(f"{ROOT}{os.sep}", "../../")
    write_report(
        results.model_copy(update={"run": results.run.model_copy(update={"config": config})}), EXAMPLE
    )


def write_picture() -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )
        page = browser.new_page(viewport={"width": 1180, "height": 800}, device_scale_factor=1.5)
        page.goto((EXAMPLE / "report.html").as_uri())
        page.set_viewport_size({"width": 1180, "height": round(page.evaluate(ARRANGE)) + 16})
        page.screenshot(path=ROOT / "docs" / "report.png")


if __name__ == "__main__":
    write_example()
    write_picture()
