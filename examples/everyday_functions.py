"""Sixty functions as analysts write them. A parameter is named after its column in `everyday_data.py`."""

import math
import re
import string
import unicodedata
from collections import Counter
from datetime import date, datetime, timedelta
from decimal import ROUND_HALF_UP, Decimal
from urllib.parse import urlparse

# Names

TITLES = {"mr", "mrs", "ms", "miss", "dr", "prof"}
PARTICLES = ("van", "von", "de", "der", "da", "la")
SOUNDS = {"bfpv": "1", "cgjkqsxz": "2", "dt": "3", "l": "4", "mn": "5", "r": "6"}
NO_PUNCTUATION = str.maketrans("", "", string.punctuation)


def tidy_name(name: str) -> str:
    last, _, first = name.partition(",")
    return f"{first.strip().title()} {last.strip().upper()}"


def initials(name: str) -> str:
    return "".join(word[0].upper() + "." for word in name.replace(",", " ").split())


def without_title(name: str) -> str:
    words = [word for word in name.split() if word.lower().rstrip(".") not in TITLES]
    return " ".join(words)


def proper_case(name: str) -> str:
    result = []
    for word in name.lower().split():
        if word in PARTICLES:
            result.append(word)
        elif word.startswith("mc") and len(word) > 2:
            result.append("Mc" + word[2:].capitalize())
        else:
            result.append("-".join(part.capitalize() for part in word.split("-")))
    return " ".join(result)


def match_key(name: str) -> str:
    return " ".join(sorted(set(name.casefold().translate(NO_PUNCTUATION).split())))


def soundex(name: str) -> str:
    letters = [letter for letter in name.lower() if letter.isalpha()]
    if not letters:
        return ""
    code, previous = letters[0].upper(), ""
    for letter in letters[1:]:
        digit = next((value for group, value in SOUNDS.items() if letter in group), "")
        if digit and digit != previous:
            code += digit
        previous = digit
    return code[:4].ljust(4, "0")


def slug(name: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")


def without_accents(name: str) -> str:
    if name.isascii():
        return name
    parts = unicodedata.normalize("NFKD", name)
    return "".join(part for part in parts if not unicodedata.combining(part))


# Addresses

ABBREVIATIONS = {"st": "Street", "ave": "Avenue", "rd": "Road", "blvd": "Boulevard", "dr": "Drive"}
ZIP_CODE = re.compile(r"\b(\d{5})(?:-(\d{4}))?\s*$")
UNIT = re.compile(r"\b(?:apt|unit|suite)\.?\s*#?(\w+)", re.IGNORECASE)
DIRECTIONS = [(r"\bN\b\.?", "North"), (r"\bS\b\.?", "South"), (r"\bE\b\.?", "East"), (r"\bW\b\.?", "West")]


def single_spaced(address: str) -> str:
    return " ".join(address.split())


def zip_code(address: str) -> str | None:
    match = ZIP_CODE.search(address)
    return match.group(1) if match else None


def house_number(address: str) -> int | None:
    match = re.match(r"\s*(\d+)", address)
    if match is None:
        return None
    return int(match[1])


def spelled_out(address: str) -> str:
    return " ".join(ABBREVIATIONS.get(word.lower().strip(".,"), word) for word in address.split())


def unit_number(address: str) -> str:
    if found := UNIT.search(address):
        return found.group(1).upper().zfill(4)
    return ""


def city(address: str) -> str | None:
    parts = [part.strip() for part in address.split(",")]
    if len(parts) < 3:
        return None
    *_, town, _ = parts
    return town.title()


def with_directions(address: str) -> str:
    for pattern, word in DIRECTIONS:
        address = re.sub(pattern, word, address)
    return address


# Phones

COUNTRIES = {"1": "US", "44": "GB", "49": "DE", "33": "FR", "353": "IE"}


def phone_digits(phone: str) -> str:
    return re.sub(r"\D", "", phone)


def formatted_phone(phone: str) -> str | None:
    digits = "".join(filter(str.isdigit, phone))
    if len(digits) == 11 and digits[0] == "1":
        digits = digits[1:]
    if len(digits) != 10:
        return None
    return "({}) {}-{}".format(digits[:3], digits[3:6], digits[6:])


def international(phone: str) -> str:
    digits = ""
    for character in phone.split("x")[0]:
        if character in "0123456789":
            digits += character
    if phone.lstrip().startswith("+"):
        return "+" + digits
    return "+" + digits[2:] if digits.startswith("00") else "+1" + digits[-10:]


def masked_phone(phone: str) -> str:
    return "*" * max(len(phone) - 4, 0) + phone[-4:]


def phone_country(phone: str) -> str:
    number = phone.replace(" ", "").replace("-", "")
    for length in (3, 2, 1):
        if number.startswith("+") and number[1 : 1 + length] in COUNTRIES:
            return COUNTRIES[number[1 : 1 + length]]
    return "unknown"


def passes_luhn(phone: str) -> bool:
    digits = [int(character) for character in phone if character.isdigit()]
    total = sum(digits[-1::-2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[-2::-2])
    return total % 10 == 0


# Emails

EMAIL = re.compile(r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+")
FREE_MAIL = frozenset({"gmail.example", "post.example", "inbox.example"})


def clean_email(email: str) -> str:
    return email.strip().lower()


def email_domain(email: str) -> str:
    return email.split("@")[-1].lower()


def is_valid_email(email: str) -> bool:
    return EMAIL.fullmatch(email.strip()) is not None


def canonical_email(email: str) -> str | None:
    try:
        user, domain = email.strip().lower().split("@")
    except ValueError:
        return None
    user = user.split("+", 1)[0]
    if domain in FREE_MAIL:
        user = user.replace(".", "")
    return "%s@%s" % (user, domain)


def masked_email(email: str) -> str:
    user, at, domain = email.rpartition("@")
    if not at or len(user) < 3:
        return "***"
    return f"{user[0]}{'*' * (len(user) - 2)}{user[-1]}@{domain}"


def name_from_email(email: str) -> str:
    pieces = re.split(r"[._+\d]+", email.split("@")[0].strip())
    return " ".join(map(str.capitalize, filter(None, pieces)))


def email_bytes(email: str) -> int:
    return len(email.encode("utf-8")) - len(email.encode("ascii", "ignore").decode())


# URLs

TRACKING = ("utm_", "gclid", "fbclid")


def host(url: str) -> str:
    rest = url.split("://", 1)[-1]
    return rest.split("/")[0].split(":")[0].lower().removeprefix("www.")


def parsed_host(url: str) -> str | None:
    return urlparse(url).hostname


def query_parameters(url: str) -> dict[str, str]:
    query = url.partition("?")[2].partition("#")[0]
    return dict(pair.split("=", 1) for pair in query.split("&") if "=" in pair)


def campaign(url: str) -> str | None:
    parameters = {}
    for pair in url.partition("?")[2].split("&"):
        key, _, value = pair.partition("=")
        parameters[key] = value
    return parameters.get("utm_campaign")


def without_tracking(url: str) -> str:
    base, _, query = url.partition("?")
    kept = [pair for pair in query.split("&") if pair and not pair.startswith(TRACKING)]
    return base + ("?" + "&".join(kept) if kept else "")


def path_template(url: str) -> str:
    path = re.sub(r"^https?://[^/]+|[?#].*$", "", url)
    return re.sub(r"/\d+(?=/|$)", "/:id", path) or "/"


def file_extension(url: str) -> str | None:
    last = url.split("?")[0].rsplit("/", 1)[-1]
    return last[last.rfind(".") + 1 :].lower() if "." in last else None


# Log lines

REQUEST = re.compile(
    r"(?P<ip>\S+) \S+ \S+ \[(?P<time>[^\]]+)\] "
    r'"(?P<method>[A-Z]+) (?P<path>\S+)[^"]*" (?P<status>\d{3}) (\d+|-)'
)
LEVELS = ["DEBUG", "INFO", "WARN", "ERROR"]


def status_code(line: str) -> int | None:
    match = REQUEST.match(line)
    return int(match.group("status")) if match else None


def request_summary(line: str) -> str:
    match = REQUEST.match(line)
    if not match:
        return "unparsed"
    ip, _, method, path, status, size = match.groups()
    return f"{ip:<15} {method:>6} {path[:20]} -> {status} ({0 if size == '-' else int(size):,} bytes)"


def logged_at(line: str) -> datetime | None:
    start = line.find("[")
    if start == -1:
        return None
    return datetime.strptime(line[start + 1 : start + 21], "%d/%b/%Y:%H:%M:%S")


def ip_number(line: str) -> int:
    a, b, c, d = map(int, line.split(" ", 1)[0].split("."))
    return a << 24 | b << 16 | c << 8 | d


def anonymized(line: str) -> str:
    return re.sub(r"(\d{1,3}\.\d{1,3})\.\d{1,3}\.\d{1,3}", r"\1.0.0", line)


def log_fields(line: str) -> list[str]:
    return [f"{key}:{value}" for key, value in re.findall(r"(\w+)=(\S+)", line)]


def severity(line: str) -> int:
    upper = line.upper()
    return max((rank for rank, level in enumerate(LEVELS) if f"LEVEL={level}" in upper), default=-1)


def commonest_segment(line: str) -> str:
    words = re.findall(r"[a-z]+", line.lower())
    return Counter(words).most_common(1)[0][0] if words else ""


# Money

SYMBOLS = {"$": "USD", "€": "EUR", "£": "GBP"}
MULTIPLIERS = {"k": 1e3, "m": 1e6}


def parse_price(price: str) -> float | None:
    text = price.strip().replace(",", "").lstrip("$€£")
    is_negative = text.startswith("(") and text.endswith(")")
    try:
        value = float(text.strip("()$"))
    except ValueError:
        return None
    return -value if is_negative else value


def currency(price: str) -> str:
    for symbol, code in SYMBOLS.items():
        if symbol in price:
            return code
    codes = re.findall(r"\b[A-Z]{3}\b", price)
    return codes[0] if codes else "USD"


def cents(price: str) -> int:
    whole, _, fraction = re.sub(r"[^\d.]", "", price).partition(".")
    return int(whole or 0) * 100 + int((fraction + "00")[:2])


def expanded_price(price: str) -> float | None:
    match = re.search(r"(\d[\d,]*(?:\.\d+)?)\s*([km])?", price, re.I)
    if not match:
        return None
    number, suffix = match.groups()
    return float(number.replace(",", "")) * (MULTIPLIERS[suffix.lower()] if suffix else 1)


def as_dollars(amount: float) -> str:
    return f"-${-amount:,.2f}" if amount < 0 else f"${amount:,.2f}"


def abbreviated(amount: float) -> str:
    for unit in ["", "K", "M", "B"]:
        if abs(amount) < 1000:
            return "%.1f%s" % (amount, unit)
        amount /= 1000
    return str(round(amount, 2)) + "T"


def with_tax(amount: float) -> str:
    return str((Decimal(str(amount)) * Decimal("1.2")).quantize(Decimal("0.01"), ROUND_HALF_UP))


# Dates

DATE_FORMATS = ("%Y-%m-%d %H:%M:%S", "%m/%d/%Y %H:%M:%S", "%d %b %Y %H:%M:%S")


def parse_moment(stamp: str) -> datetime | None:
    for date_format in DATE_FORMATS:
        try:
            return datetime.strptime(stamp.strip(), date_format)
        except ValueError:
            continue
    return None


def iso_day(stamp: str) -> str | None:
    match = re.match(r"(\d{1,2})/(\d{1,2})/(\d{4})", stamp)
    if not match:
        return None
    month, day, year = (int(group) for group in match.groups())
    return date(year, month, day).isoformat()


def fiscal_quarter(moment: datetime) -> str:
    year = moment.year + (moment.month >= 10)
    return f"FY{year % 100:02d}-Q{(moment.month + 2) % 12 // 3 + 1}"


def week_label(moment: datetime) -> str:
    monday = moment - timedelta(days=moment.weekday())
    return "Week of " + monday.strftime("%a %d %B %Y")


def duration(amount: float) -> str:
    minutes, seconds = divmod(int(abs(amount)), 60)
    hours, minutes = divmod(minutes, 60)
    return "{:d}:{:02d}:{:02d}".format(hours, minutes, seconds)


# Scores

GRADES = [(90, "A"), (80, "B"), (70, "C"), (60, "D")]


def trimmed_mean(scores: list[float]) -> float | None:
    kept = sorted(score for score in scores if score is not None)[1:-1]
    return sum(kept) / len(kept) if kept else None


def grade(scores: list[float]) -> str:
    average = sum(scores) / len(scores) if scores else 0.0
    letter = next((letter for least, letter in GRADES if average >= least), "F")
    return f"{letter} ({average / 100:.1%})"


def z_scores(scores: list[float]) -> list[float]:
    if len(scores) < 2:
        return []
    mean = sum(scores) / len(scores)
    spread = math.sqrt(sum((score - mean) ** 2 for score in scores) / (len(scores) - 1))
    return [round((score - mean) / spread, 3) if spread else 0.0 for score in scores]


def name_similarity(name: str, email: str) -> float:
    def pairs(text):
        text = text.lower()
        return {text[at : at + 2] for at in range(len(text) - 1)}

    ours, theirs = pairs(name), pairs(email.split("@")[0])
    return len(ours & theirs) / len(ours | theirs) if ours or theirs else 0.0


def edit_distance(name: str, email: str) -> int:
    first, second = name[:8].lower(), email[:8].lower()
    previous = list(range(len(second) + 1))
    for row, one in enumerate(first, 1):
        current = [row]
        for column, other in enumerate(second, 1):
            current.append(min(previous[column] + 1, current[-1] + 1, previous[column - 1] + (one != other)))
        previous = current
    return previous[-1]


FUNCTIONS = [each for each in list(globals().values()) if getattr(each, "__globals__", None) is globals()]
