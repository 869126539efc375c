#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
# ktrace-test: native
"""The manual's links, its index, and what it says of other files."""

import re
import sys

sys.dont_write_bytecode = True

from pages import MANUAL, PAGES, SOURCE, Elsewhere  # noqa: E402
from checks import case, run_cases, same  # noqa: E402

NAMES = {path.name for path in MANUAL.glob("*.md")} - {"README.md"}


def prose(path):
    return re.sub(r"^```.*?^```$", "", path.read_text(), flags=re.M | re.S)


def anchors(path):
    """As GitHub makes them."""
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)", prose(path), re.M)}


def links(path):
    return [link for link in re.findall(r"\]\(([^)\s]+)\)", prose(path)) if "://" not in link]


def leads_somewhere(page, link):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    return target.exists() and (not anchor or anchor in anchors(target))


@case
def every_link_and_anchor_exists():
    same([f"{page.name}: {link}" for page in [SOURCE / "README.md", *MANUAL.glob("*.md")]
          for link in links(page) if not leads_somewhere(page, link)], [])


@case
def the_index_lists_every_page():
    same(NAMES - set(links(MANUAL / "README.md")), set())


@case
def every_page_has_a_tested_example():
    """The exception opens with the benchmarks, which are no tests."""
    same(NAMES ^ set(PAGES), {"performance.md"})


@case
def other_tests_run_the_examples_that_are_left_to_them():
    for page, example in PAGES.items():
        if isinstance(example, Elsewhere):
            assert example.shown in (MANUAL / page).read_text(), page
            assert example.runs in (SOURCE / example.test).read_text(), example.test


@case
def the_table_of_targets_is_that_of_make_and_ci():
    table = dict(re.findall(r"^\| `([\w-]+)` \|.*\| (yes |)\|$",
                            (MANUAL / "contributing.md").read_text(), re.M))
    makefiles = [SOURCE / "Makefile", *SOURCE.glob("*/*.mk"), *SOURCE.glob("*/*/*.mk")]
    targets = {target for path in makefiles
               for target in re.findall(r"^HELP \+= (\S+)", path.read_text(), re.M)}
    in_ci = set(re.findall(r"^make ([\w-]+)", (SOURCE / ".ci/run").read_text(), re.M))
    same(set(table) - targets, set())
    same({target for target in targets if target.startswith("test")} - set(table), set())
    same({target for target, mark in table.items() if mark}, in_ci)


run_cases()
