// A Windows program that runs the Linux program PROGRAM under Wine, which can start one, but gives it no pipe.
// So the streams go through files.
#include <stdio.h>
#include <string.h>
#include <windows.h>

static char *(*unix_name)(const wchar_t *);

// A whole path may also follow a flag of one letter.
static char *for_linux(const wchar_t *word) {
    char *text = calloc(wcslen(word) + MAX_PATH, 8);
    const wchar_t *path = word[0] == '-' && word[1] ? word + 2 : word;
    if (path[0] && path[1] == ':' && (path[2] == '\\' || path[2] == '/'))
        sprintf(text, "%.*ls%s", (int)(path - word), word, unix_name(path));
    else
        WideCharToMultiByte(CP_UTF8, 0, word, -1, text, wcslen(word) * 4 + 1, 0, 0);
    for (char *at = text; (at = strchr(at, '\\'));) *at = '/';
    return text;
}

static void copy(HANDLE from, HANDLE to) {
    static char buffer[1 << 16];
    for (DWORD size; ReadFile(from, buffer, sizeof buffer, &size, 0) && size;) WriteFile(to, buffer, size, &size, 0);
}

int wmain(int count, wchar_t **arguments) {
    unix_name = (void *)GetProcAddress(GetModuleHandleA("kernel32"), "wine_get_unix_file_name");
    int (*spawn)(char **, int wait) = (void *)GetProcAddress(GetModuleHandleA("ntdll"), "__wine_unix_spawnvp");
    char *script = "cd \"$1\" && exec <\"$2\" >\"$3\" 2>\"$4\" && shift 4 && exec \"$@\"";
    char **words = calloc(count + 9, sizeof *words);
    memcpy(words, (char *[]){"/bin/sh", "-c", script, "sh", unix_name(L"."), 0, 0, 0, PROGRAM}, 9 * sizeof *words);

    HANDLE files[3];
    for (int at = 0; at < 3; at++) {
        wchar_t path[MAX_PATH];
        _snwprintf(path, MAX_PATH, L"%ls\\bridge-%lu-%d", _wgetenv(L"TEMP"), GetCurrentProcessId(), at);
        files[at] = CreateFileW(path, GENERIC_READ | GENERIC_WRITE, 0, 0, CREATE_ALWAYS, FILE_FLAG_DELETE_ON_CLOSE, 0);
        words[5 + at] = unix_name(path);
    }
    for (int at = 1; at < count; at++) {
        words[8 + at] = for_linux(arguments[at]);
        if (!wcscmp(arguments[at], L"-") || !wcscmp(arguments[at], L"--stdin"))
            copy(GetStdHandle(STD_INPUT_HANDLE), files[0]);
    }
    int status = spawn(words, 1);
    copy(files[1], GetStdHandle(STD_OUTPUT_HANDLE));
    copy(files[2], GetStdHandle(STD_ERROR_HANDLE));
    return status;
}
