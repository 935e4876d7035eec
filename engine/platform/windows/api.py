"""The functions of Windows that Python lacks. Each has its types declared, since a `long` has 32 bits."""

import ctypes
import sys
from ctypes import c_size_t, c_ssize_t, c_void_p
from ctypes.wintypes import BOOL, DWORD, LPCWSTR, UINT
from typing import Any

assert sys.platform == "win32"

# A handle or an address, as a plain integer.
_WORD = c_ssize_t
INVALID_HANDLE = -1

# These are our own instances, so that the declarations can't clash with another library's.
_kernel, _security = (ctypes.WinDLL(name, use_last_error=True) for name in ("kernel32", "advapi32"))


def _declared(function: Any, result: Any, *parameters: Any, fails_with: int | None = 0) -> Any:
    """Declare a function, which raises OSError if it returns `fails_with`."""

    def checked(outcome: int, *call: object) -> int:
        if outcome == fails_with:
            raise ctypes.WinError(ctypes.get_last_error())
        return outcome

    function.restype, function.argtypes = result, parameters
    if fails_with is not None:
        function.errcheck = checked
    return function


CloseHandle = _declared(_kernel.CloseHandle, BOOL, _WORD)

CreateFile = _declared(
    _kernel.CreateFileW,
    _WORD,
    LPCWSTR,
    DWORD,
    DWORD,
    c_void_p,
    DWORD,
    DWORD,
    _WORD,
    fails_with=INVALID_HANDLE,
)
ReadFile = _declared(_kernel.ReadFile, BOOL, _WORD, c_void_p, DWORD, c_void_p, c_void_p)
WriteFile = _declared(_kernel.WriteFile, BOOL, _WORD, c_void_p, DWORD, c_void_p, c_void_p)
DeviceIoControl = _declared(
    _kernel.DeviceIoControl, BOOL, _WORD, DWORD, c_void_p, DWORD, c_void_p, DWORD, c_void_p, c_void_p
)
GetFileInformation = _declared(_kernel.GetFileInformationByHandleEx, BOOL, _WORD, DWORD, c_void_p, DWORD)
GetPreciseTime = _declared(_kernel.GetSystemTimePreciseAsFileTime, None, c_void_p, fails_with=None)

GetFileSecurity = _declared(_security.GetFileSecurityW, BOOL, LPCWSTR, DWORD, c_void_p, DWORD, c_void_p)
GetOwner = _declared(_security.GetSecurityDescriptorOwner, BOOL, c_void_p, c_void_p, c_void_p)
GetTokenInformation = _declared(_security.GetTokenInformation, BOOL, _WORD, DWORD, c_void_p, DWORD, c_void_p)
EqualSid = _declared(_security.EqualSid, BOOL, c_void_p, c_void_p, fails_with=None)
CheckTokenMembership = _declared(_security.CheckTokenMembership, BOOL, _WORD, c_void_p, c_void_p)

CreateFileMapping = _declared(
    _kernel.CreateFileMappingW, _WORD, _WORD, c_void_p, DWORD, DWORD, DWORD, LPCWSTR
)
OpenFileMapping = _declared(_kernel.OpenFileMappingW, _WORD, DWORD, BOOL, LPCWSTR)
MapViewOfFile = _declared(_kernel.MapViewOfFile, _WORD, _WORD, DWORD, DWORD, DWORD, c_size_t)
UnmapViewOfFile = _declared(_kernel.UnmapViewOfFile, BOOL, _WORD)
VirtualAlloc = _declared(_kernel.VirtualAlloc, _WORD, _WORD, c_size_t, DWORD, DWORD, fails_with=None)
VirtualUnlock = _declared(_kernel.VirtualUnlock, BOOL, _WORD, c_size_t, fails_with=None)

CreateEvent = _declared(_kernel.CreateEventW, _WORD, c_void_p, BOOL, BOOL, LPCWSTR)
SetEvent = _declared(_kernel.SetEvent, BOOL, _WORD)
GetConsoleCP = _declared(_kernel.GetConsoleCP, UINT, fails_with=None)

GlobalMemoryStatus = _declared(_kernel.GlobalMemoryStatusEx, BOOL, c_void_p)
GetProcessAffinityMask = _declared(_kernel.GetProcessAffinityMask, BOOL, _WORD, c_void_p, c_void_p)
QueryJob = _declared(_kernel.QueryInformationJobObject, BOOL, _WORD, DWORD, c_void_p, DWORD, c_void_p)
