"""Looking inside files: what the search for personal data misses, and the memory that a large mailbox takes."""

import base64
import contextlib
import importlib
import os
import random
import re
import string
import subprocess
import sysconfig
import time
from collections import Counter
from pathlib import Path

import psutil
from stdnum import iban, luhn, numdb

from benchmarks.rig import expect
from gumleaf.catalogue.search import Filters
from gumleaf.preservation.examining import personal_data as finding

NUMBERS = 1000
# The checker, and how people write it: # is a digit, @ a letter and ? either. These are not taken from the patterns.
_IDS = {
    "id-be": ("be.nn", "Rijksregisternummer", ["##.0#.1#-###.##", "##0#1######"]),
    "id-br": ("br.cpf", "CPF", ["###.###.###-##", "###########"]),
    "id-ca": ("ca.sin", "SIN", ["###-###-###", "### ### ###", "#########"]),
    "id-ch": ("ch.ssn", "AHV-Nr.", ["756.####.####.##", "756##########"]),
    "id-cn": ("cn.ric", "身份证", ["11010519##0#1#####"]),
    "id-de": ("de.idnr", "Steuer-ID", ["## ### ### ###", "###########"]),
    "id-dk": ("dk.cpr", "CPR-nr.", ["1#0###-####", "1#0#######"]),
    "id-es": ("es.dni", "DNI", ["########@", "########-@"]),
    "id-fi": ("fi.hetu", "Henkilötunnus", ["1#0###-###?"]),
    "id-fr": ("fr.nir", "Numéro de sécurité sociale", ["1 ## 0# ## ### ### ##", "2##0###########"]),
    "id-gb": ("gb.nhs", "NHS number", ["### ### ####", "##########"]),
    "id-in": ("in_.aadhaar", "Aadhaar", ["#### #### ####", "############"]),
    "id-it": ("it.codicefiscale", "Codice fiscale", ["@@@@@@##A1#@###@"]),
    "id-nl": ("nl.bsn", "BSN", ["#########", "####.##.###"]),
    "id-no": ("no.fodselsnummer", "Fødselsnummer", ["1#0########", "1#0### #####"]),
    "id-pl": ("pl.pesel", "PESEL", ["##0#1######"]),
    "id-se": ("se.personnummer", "Personnummer", ["##0#1#-####", "19##0#1#####"]),
    "id-us": ("us.ssn", "SSN", ["###-##-####", "#########"]),
}
_CARDS = [
    "4### #### #### ####",
    "4###############",
    "53##-####-####-####",
    "37## ###### #####",
    "6011############",
    "4##################",
]


def _valid(chance, form, is_valid):
    signs = {"#": string.digits, "@": string.ascii_uppercase, "?": string.digits + string.ascii_uppercase}
    while not is_valid(number := "".join(chance.choice(signs.get(sign, sign)) for sign in form)):
        pass
    return number


def _number(chance):
    """Its kind, its name and itself. A third each are cards, IBANs and ids."""
    if (kind := chance.choice(["card", "iban", "id"])) == "card":
        return kind, "Card", _valid(chance, chance.choice(_CARDS), lambda one: luhn.is_valid(re.sub("[ -]", "", one)))
    if kind == "iban":
        _, country, _, about, _ = chance.choice(numdb.get("iban").prefixes)
        form = "".join({"n": "#", "a": "@", "c": "?"}[of] * int(n) for n, of in re.findall(r"(\d+)!(.)", about["bban"]))
        account = _valid(chance, form, bool)
        number = f"{country}{iban.calc_check_digits(f'{country}00{account}')}{account}"
        return kind, "IBAN", chance.choice([number, iban.format(number)])
    module, name, forms = _IDS[kind := chance.choice(list(_IDS))]
    return kind, name, _valid(chance, chance.choice(forms), importlib.import_module(f"stdnum.{module}").is_valid)


def _real_texts():
    """Prose, changelogs, tables and code that this machine has: its packages' documentation and Python's library."""
    import gzip

    for path in sorted([*Path("/usr/share/doc").rglob("*"), *Path(sysconfig.get_path("stdlib")).glob("*.py")]):
        with contextlib.suppress(OSError, UnicodeDecodeError):
            data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
            if len(text := " ".join(data.decode().split())) > 2000:
                yield text


def _numbers_in(text):
    return Counter({one.kind: one.number for one in finding.findings(text, {}) if one.kind != "email"})


def personal_data(rig):
    chance, texts = random.Random(int(os.environ.get("SEED", 1))), list(_real_texts())
    started = time.process_time()
    alarms = sum(map(_numbers_in, texts), Counter())
    size, seconds = sum(map(len, texts)) / 1e6, time.process_time() - started
    print(f"False alarms in {size:.0f} MB of real text, at {size / seconds:.0f} MB/s: {alarms.total()} {dict(alarms)}")
    tried, missed, misnamed = Counter(), Counter(), Counter()
    for _ in range(NUMBERS):
        (kind, name, number), text, is_named = _number(chance), chance.choice(texts), chance.random() < 0.5
        at = text.find(" ", chance.randrange(500, len(text) - 1000))
        before, after = text[at - 500 : at], text[at : at + 500]
        found = _numbers_in(f"{before} {f'{name}: ' * is_named}{number}{after}") - _numbers_in(before + after)
        tried[is_named] += 1
        if kind not in found:
            (misnamed if found else missed)[kind, "named" if is_named else "alone"] += 1
    print(f"{NUMBERS} valid numbers, {tried[True]} of them after their name: {missed.total()} missed, {dict(missed)}")
    print(f"Found as another kind: {misnamed.total()}, {dict(misnamed)}")
    table = " ".join(str(chance.randrange(10 ** chance.randint(6, 18))) for _ in range(100_000))
    print(f"False alarms in a table of 100,000 random numbers of up to 18 digits: {dict(_numbers_in(table))}")


def mailbox(rig, messages=100_000):
    """Nine in ten are plain, and each tenth has an attachment."""
    chance, folder = random.Random(1), rig.scratch()
    words = re.findall("[a-z]{2,}", " ".join(one[:20_000] for one in _real_texts()))
    with (folder / "inbox.mbox").open("wb") as box:
        for number in range(messages):
            body = " ".join(words[(at := chance.randrange(len(words) - 400)) : at + 400])
            head = f"From a@example.org Mon May  3 10:00:00 1999\nFrom: p{number % 900}@example.org\nSubject: {body[:40]}\n"
            head += f"Message-ID: <{number}@x>\nIn-Reply-To: <{number - number % 4}@x>\nDate: 3 May 1999 10:00 GMT\n"
            box.write(f"{head}Content-Type: multipart/mixed; boundary=b\n\n--b\n\n{body}\n".encode())
            if number % 10 == 9:
                data = b"The last word is petrel." if number == messages - 1 else b"\0" + chance.randbytes(128_000)
                name = f"{number}.{'txt' if number == messages - 1 else 'dat'}"
                box.write(
                    f"--b\nContent-Disposition: attachment; filename={name}\nContent-Transfer-Encoding: base64\n\n".encode()
                )
                box.write(base64.encodebytes(data))
            box.write(b"--b--\n\n")
    site, size = rig.site(), (folder / "inbox.mbox").stat().st_size
    expect(site.ingest(folder, "mail"), "stored")
    started, peak = time.perf_counter(), {}
    with subprocess.Popen(["gumleaf", "--home", site.home, "examine", "mail"], stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with contextlib.suppress(psutil.Error, IndexError):
                family = [own := psutil.Process(process.pid), *own.children(recursive=True)]
                sizes = {f"{one.pid} {one.cmdline()[-3:][0][-24:]}": one.memory_full_info().pss for one in family}
                peak = max(peak, sizes, key=lambda some: sum(some.values()))
            time.sleep(0.2)
    print("   MB:", {name: round(one / 1e6) for name, one in peak.items()})
    peak = sum(peak.values())
    seconds, [hit] = time.perf_counter() - started, site.search_files("petrel")
    print(
        f"A mailbox of {size / 1e9:.2f} GB, {site.members('mail', hit.path, limit=0).total:,} members: {seconds:.0f} s"
    )
    print(
        f"Memory of the command with its helpers: {peak / 1e6:.0f} MB, at most 500: {'met' if peak < 5e8 else 'MISSED'}"
    )
    for label, work in {
        "Its last attachment": lambda: b"".join(site.open_file("mail", hit.path, member=hit.member).chunks()),
        "Its last message with the thread": lambda: site.member("mail", hit.path, f"{messages}.eml"),
        "Its last 50 messages": lambda: site.members("mail", hit.path, within="", limit=50, offset=messages - 50),
        "50 findings": lambda: site.personal_data(limit=50),
        "A rare word": lambda: site.search_files("petrel"),
        "A common word": lambda: site.reading_room().find("the", Filters(), 50, 0),
    }.items():
        started = time.perf_counter()
        work()
        print(f"{label}: {time.perf_counter() - started:.2f} s")
