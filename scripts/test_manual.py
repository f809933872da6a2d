#!/usr/bin/env python3
"""Checks every policy that the manual shows, and that the man page names all that --help does.

usage: test_manual.py KTUNE
"""

import re
import shutil
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BLOCK = re.compile(r"^( *)```ya?ml\n(.*?)^\1```", re.DOTALL | re.MULTILINE)
FILE_NAME = re.compile(r"""\bsource: *["']?([\w./-]+\.(?:cuh?|ptx|cubin|fatbin))""")

# A block that is only a part of a policy is put into the first of these that it fits.
RULE = "kernels:\n  - match: kernel\n"
SETTINGS = (
    ("", ""),
    ("kernels:\n", "  "),
    (RULE, "    "),
    (RULE + "    variants: []\n", "    "),
    (RULE + "    variants:\n      -\n", "        "),
)


def run(*command: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, capture_output=True, text=True, check=False)


def policy_error(ktune: Path, block: str) -> str:
    """Sources are the reader's own, so empty files stand in for them and nothing is compiled."""
    block = textwrap.dedent(block).replace('"HASH"', '"0123456789abcdef"')
    is_whole = re.search(r"^(kernels|include|version):", block, re.MULTILINE)
    errors = []
    with tempfile.TemporaryDirectory() as folder:
        for name in FILE_NAME.findall(block):
            source = Path(folder, name).resolve()
            if source.is_relative_to(Path(folder).resolve()):
                source.parent.mkdir(parents=True, exist_ok=True)
                source.touch()
        policy = Path(folder, "ktune.yaml")
        for lead, indent in SETTINGS[:1] if is_whole else SETTINGS[1:]:
            policy.write_text(lead + textwrap.indent(block, indent))
            result = run(ktune, "check", "--no-compile", policy)
            if result.returncode == 0:
                return ""
            errors.append(result.stderr.replace(str(policy), "block").strip())
    return "\n  or ".join(errors) or "ktune check failed"


def check_policies(ktune: Path) -> list[str]:
    faults = []
    count = 0
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]:
        text = page.read_text()
        for block in BLOCK.finditer(text):
            count += 1
            if error := policy_error(ktune, block[2]):
                line = text.count("\n", 0, block.start()) + 1
                faults.append(f"{page.relative_to(ROOT)}:{line}: {error}")
    print(f"Checked {count} policies in the manual.")
    return faults if count else ["the manual shows no policy"]


def missing_words(help_text: str, page: str) -> list[str]:
    words = set(re.findall(r"\bKTUNE_[A-Z_]+|(?<![\w-])--?[a-z][a-z-]*", help_text))
    return sorted(w for w in words if not re.search(rf"(?<![\w-]){w}(?![\w-])", page))


def check_man_page(ktune: Path) -> list[str]:
    page = re.sub(r"\\f[BIRP]", "", (ROOT / "scripts/packaging/ktune.1").read_text()).replace(
        r"\-", "-"
    )
    overview = run(ktune, "--help").stdout
    commands = re.findall(r"^  ([a-z]+) ", overview.partition("\nCommands")[2], re.MULTILINE)
    faults = [f"ktune.1 lacks {word}" for word in missing_words(overview, page)]
    for command in commands:
        section = re.search(rf"^\.SS {command}\n(.*?)^\.S[SH] ", page, re.DOTALL | re.MULTILINE)
        result = run(ktune, command, "--help")
        if not section or result.returncode != 0 or f"ktune {command}" not in result.stdout:
            faults.append(f"{command} lacks --help, or a section in ktune.1")
            continue
        # Options that several commands take, and the variables, have sections of their own.
        shared = page.partition(".SH OPTIONS")[2]
        for word in missing_words(result.stdout, section[1] + shared):
            faults.append(f"ktune.1 lacks {word} of {command}")
    print(f"Checked {len(commands)} commands in the man page.")
    return faults if commands else ["ktune --help lists no command"]


def main() -> int:
    # Wherever the build is, a policy may include a shipped one.
    with tempfile.TemporaryDirectory() as prefix:
        Path(prefix, "bin").mkdir()
        Path(prefix, "kernels").symlink_to(ROOT / "kernels")
        ktune = Path(shutil.copy(sys.argv[1], Path(prefix, "bin")))
        faults = check_policies(ktune) + check_man_page(ktune)
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
