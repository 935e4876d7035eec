"""What is known of installed code, which is never read. Whatever isn't listed here may have state."""

import datetime
import decimal
import re

from pelton.planner.common.keywords import words

# Their functions and classes keep no state, but for those that `_EXCEPTIONS` matches.
PACKAGES = words("""
    abc array base64 binascii bisect blake2 builtins bz2 calendar cmath codecs collections colorsys copy
    dataclasses datetime decimal difflib enum fnmatch fractions functools hashlib heapq hmac html ipaddress
    itertools json keyword math md5 numbers numpy operator pyarrow re reprlib sha1 sha2 sha256 sha3 sha512
    shlex statistics string struct textwrap types typing unicodedata urllib.parse uuid zlib zoneinfo
    collections_abc genericpath posixpath secrets
""")
_EXCEPTIONS = re.compile(
    r"""
    builtins\.(print|open|input|exec|eval|compile|globals|locals|vars|breakpoint|help|id|__\w+|SourceFileLoader)
    | (bz2|codecs)\.(open|BZ2File|register\w*|unregister) | calendar\.(setfirstweekday|pr\w+|main)
    | decimal\.setcontext | operator\.methodcaller | uuid\.(uuid[1678]|getnode) | zoneinfo\.reset_tzpath
    | types\.(FunctionType|new_class) | functools\.(update_wrapper|singledispatch\w*)
    | numpy\.(save\w*|load\w*|set_\w+|seterr\w*|setbufsize|get_\w+|geterr\w*|fromfile|fromregex|genfromtxt
        |memmap|nditer|nested_iters|info|show_\w+|test)
    | pyarrow\.(set_\w+|register_\w+|unregister_\w+|\w*File|\w*Stream|\w+_stream|\w*memory_map|\w*Writer
        |enable_\w+|log_\w+|jemalloc_\w+|random|call_\w+)
    """,
    re.VERBOSE,
)
_STATEFUL_PARTS = re.compile(
    r"numpy\.(random|testing|ctypeslib|f2py|matlib|lib\._?(format|npyio|datasource))"
    r"|pyarrow\.(?!(lib|_?compute|types)$)|json\.tool"
)
# What these give changes as it is read, so it is state if it outlives a call.
_CONSUMED = words("""
    builtins.iter builtins.map builtins.filter builtins.zip builtins.enumerate builtins.reversed re.finditer
    collections.defaultdict heapq.merge io.StringIO io.BytesIO csv.reader csv.writer csv.DictReader
    csv.DictWriter numpy.ndindex numpy.ndenumerate numpy.broadcast struct.iter_unpack shlex.shlex
""")
SEEDED = words("random.Random numpy.random.default_rng numpy.random.RandomState")
ENTROPY = re.compile(r"uuid\.uuid4|os\.urandom|secrets\.\w+")
# These read what a worker is sent of the caller's process, and what a cluster's node has for itself.
SURROUNDINGS = re.compile(
    r"os\.(getenv|getcwd|_path_(l?exists|is\w+))|time\.(localtime|mktime|strftime|ctime)|genericpath\.\w+"
    r"|posixpath\.(abspath|realpath|relpath|expanduser|expandvars|lexists|islink|ismount)"
)
CLOCKS = re.compile(r"time\.(time|monotonic|perf_counter|\w+_time)(_ns)?")
CLOCK_METHODS = words("now today utcnow")
LOCAL_TIME_METHODS = words("fromtimestamp astimezone timestamp now today")
# These tell which process or thread runs them, end it, or block where only a signal can reach them.
OF_THE_PROCESS = words("""
    os.getpid os.getppid os._exit os.abort os.kill thread.get_ident thread.get_native_id time.sleep
""")
# A pattern may backtrack for ever with the interpreter's lock held, and then only a process can be stopped.
MATCHING = words("match fullmatch search findall finditer sub subn")
_OTHERS = words("""
    os.fspath sys.exit sys.intern sys.getsizeof
    time.time time.time_ns time.monotonic time.perf_counter time.process_time
    time.thread_time time.gmtime time.strptime contextlib.suppress pathlib.PurePath pathlib.PurePosixPath
    pathlib.PureWindowsPath pandas.isna pandas.notna pandas.Series pandas.Timestamp pandas.NAType
    pandas.NaTType gzip.compress gzip.decompress
""")

_KNOWN = OF_THE_PROCESS | _OTHERS | _CONSUMED | SEEDED
# What a function's result holds of its arguments. That of any other may be, or hold, any part of them.
SCALAR_RESULTS = re.compile(
    r"builtins\.(len|int|float|bool|str|bytes|repr|format|ord|chr|hash|range|any|all|round)|c?math\.\w+"
    r"|bisect\.bisect\w*|json\.dumps"
)
COPIES = re.compile(
    r"builtins\.(list|tuple|set|frozenset|dict|sorted|bytearray|zip|enumerate|reversed|iter|abs)|copy\.copy"
    r"|collections\.(Counter|OrderedDict|deque)|dataclasses\.replace"
)
NEW_ARRAYS = re.compile(
    r"numpy\.(copy|\w+_like|dot|where|clip|interp|searchsorted|digitize|sum|mean|cumsum|sort"
    r"|take|concatenate|stack|outer|round|isin|polyval|convolve)"
)
PICKS = words("builtins.min builtins.max builtins.next builtins.sum")
KEYED = words("builtins.min builtins.max builtins.sorted")
TYPE_TESTS = words("builtins.isinstance builtins.issubclass builtins.callable")
CHANGES_FIRST = re.compile(
    r"builtins\.(setattr|delattr)|heapq\.heap\w+|bisect\.insort\w*|numpy\.(put\w*|place|copyto|fill_diagonal)"
    r"|operator\.(setitem|delitem|i(add|sub|mul|\w+div|mod|pow|and|or|xor|[lr]shift|concat|matmul))"
    r"|numpy\.nan_to_num"
)
# These call only the special methods of what they are given. Others may call any.
CONTAINER_PACKAGES = words("builtins itertools functools operator collections bisect heapq math dataclasses")

# Methods are known by name alone, since the class of what a library returns isn't known.
READING_METHODS = words("""
    get keys values items copy index count most_common elements total union intersection difference
    symmetric_difference issubset isdisjoint issuperset __contains__ __getitem__ __len__ __iter__ __eq__
    __hash__ __repr__ __str__ __getattribute__ _replace _asdict all any argmax argmin argsort astype clip
    cumsum dot flatten item max mean min nonzero prod ravel repeat reshape round searchsorted squeeze std sum
    take tobytes tolist transpose var view match fullmatch search findall finditer sub subn group groups
    groupdict substitute safe_substitute wrap digest hexdigest geturl create_decimal multiply divide
""")
READING_METHODS |= {
    name
    for kind in (str, bytes, int, float, datetime.datetime, datetime.timedelta, decimal.Decimal)
    for name in dir(kind)
    if name[0] != "_" and name != "rotate"  # A deque's changes it.
}
COPYING_METHODS = words("copy keys values items most_common union intersection difference tolist flatten")
SUMMARIZING_METHODS = words("sum mean min max std var prod dot item argmax argmin searchsorted any all")
TEXT_METHODS = words("""
    lower upper title capitalize casefold strip lstrip rstrip replace join format encode decode translate sub
    zfill removeprefix removesuffix count find rfind index startswith endswith isoformat strftime
""")
PICKING_METHODS = words("get pop popleft setdefault")
ADDING_METHODS = words("append appendleft add insert")
METHODS_THAT_CHANGE_ARGUMENTS = words("shuffle readinto readinto1 pack_into at")
OUTWARD_METHODS = re.compile(
    r"tofile|dump|to_(csv|sql|json|parquet|pickle|excel|feather|hdf|clipboard|html|latex|xml|orc|stata)"
    r"|(write|sink)_\w+|sample|plot|show|info|register|clear_cache|ctypes|(gi|tb|cr|f)_(frame|globals|locals)"
    r"|__(globals|closure|builtins|subclasses|self|func|traceback|defaults|kwdefaults)__"
)
CHANGING_KEYWORDS = words("overwrite_input inplace")

_ALIASES = {
    "posix": "os",
    "nt": "os",
    "ntpath": "posixpath",
    "pydecimal": "decimal",
    "pydatetime": "datetime",
}
_TWO_LEVELS = ("urllib.parse", "numpy.random")


def package_of(module: str) -> str:
    """A module's package. One written in C, such as `_bisect`, goes by the name that programs import."""
    root = next((name for name in _TWO_LEVELS if module.startswith(name)), None)
    root = root or module.partition(".")[0].lstrip("_")
    return _ALIASES.get(root, root)


def is_stateless(module: str, name: str) -> bool:
    """Whether the function or class changes nothing but what it is given, and what it returns."""
    full = f"{package_of(module)}.{name}"
    if full in _KNOWN or SURROUNDINGS.fullmatch(full) or ENTROPY.fullmatch(full):
        return True
    return is_listed(module) and not _EXCEPTIONS.fullmatch(full)


def is_listed(module: str) -> bool:
    return package_of(module) in PACKAGES and not _STATEFUL_PARTS.match(module)


def is_consumed(full_name: str) -> bool:
    return full_name in _CONSUMED or full_name in SEEDED or full_name.startswith("itertools.")


def is_constant(name: str) -> bool:
    """Whether the name, in any standard module, is of something that no program changes."""
    return name.isupper() or name in ("sep", "linesep", "maxsize", "float_info", "version_info", "byteorder")
