"""How paths are spelt. Windows takes `/` as well as a backslash, so Pelton turns every path to that."""

import ntpath
import re

MAY_IGNORE_CASE = True

_LONG_PREFIX = re.compile(r"//\?/(?:(UNC/)|(?=[A-Z]:))", re.IGNORECASE)
_DRIVE = re.compile(r"/*([A-Za-z]:(?:/.*)?)", re.DOTALL)
# A device's name is one with any extension too. A dot or a space at the end would be dropped.
_FORBIDDEN = re.compile(
    r'[<>:"|?*\x01-\x1f]|[. ]\Z|^(?=(?:CON|PRN|AUX|NUL|CONIN\$|CONOUT\$|(?:COM|LPT)[0-9¹²³]) *(?:\.|\Z)).',
    re.IGNORECASE,
)


def slashed(path: str) -> str:
    r"""The prefix of a long path goes, since its `?` would be taken for a wildcard.

    >>> slashed(r"C:\data\*.csv"), slashed(r"\\?\C:\data"), slashed(r"\\?\UNC\host\share")
    ('C:/data/*.csv', 'C:/data', '//host/share')
    """
    path = path.replace("\\", "/")
    prefix = _LONG_PREFIX.match(path)
    return "//" * bool(prefix[1]) + path[prefix.end() :] if prefix else path


def absolute(path: str) -> str:
    return slashed(ntpath.abspath(path))


def real(path: str) -> str:
    return slashed(ntpath.realpath(path))


def expanded(path: str) -> str:
    return slashed(ntpath.expanduser(path))


def joined(folder: str, *names: str) -> str:
    return slashed(ntpath.join(folder, *names))


def trimmed(folder: str) -> str:
    """Without its slash, a drive's name means the working folder there.

    >>> trimmed("C:/data/"), trimmed("C:/"), trimmed("//host/share/")
    ('C:/data', 'C:/', '//host/share/')
    """
    drive, rest = ntpath.splitdrive(folder)
    return drive + (rest.rstrip("/") or rest[:1])


def of_url(rest: str) -> str:
    """
    >>> of_url("///C:/a"), of_url("//C:/a"), of_url("//localhost/C:/a"), of_url("//host/share/a")
    ('C:/a', 'C:/a', 'C:/a', '//host/share/a')
    """
    rest = re.sub(r"^//(localhost)?(?=/)", "", slashed(rest))
    return on_drive[1] if (on_drive := _DRIVE.fullmatch(rest)) else rest


def forbidden_in(name: str) -> list[int]:
    """
    >>> [forbidden_in(name) for name in ("a:b|", "a.", "nul.txt", "null")]
    [[1, 3], [1], [0], []]
    """
    return [found.start() for found in _FORBIDDEN.finditer(name)]
