// Stands in for DXC's library, with the methods of dxcapi.h that are used. It logs each call to `calls.log`, and
// obeys the source's words: `#include "NAME"`, CRASH, STRAY, HANG, ERROR and WARN. Its output is the file OUTPUT.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <wchar.h>

#ifdef OLD  // IUnknown has a destructor
#define UNKNOWN nothing, nothing, nothing, nothing, nothing
#define FIRST 5
#else
#define UNKNOWN nothing, nothing, nothing
#define FIRST 3
#endif
#define E_FAIL 0x80004005

typedef struct Object {
    void **methods;
    char *data;
    size_t size;
    int status;
    struct Object *output, *errors;
} Object;

static Object *make(void **methods) {
    Object *made = calloc(1, sizeof *made);
    made->methods = methods;
    return made;
}

static int nothing(void) { return 0; }
static char *pointer(Object *self) { return self->data; }
static size_t size(Object *self) { return self->size; }
static void *blob_methods[] = {UNKNOWN, pointer, size};

static int create_blob(Object *self, const char *data, unsigned size, unsigned encoding, Object **blob) {
    *blob = make(blob_methods);
    (*blob)->data = memcpy(calloc(size + 1, 1), data, size);
    (*blob)->size = size;
    return 0;
}

static int status(Object *self, int *status) { return *status = self->status, 0; }
static int output(Object *self, Object **blob) { return *blob = self->output, 0; }
static int errors(Object *self, Object **blob) { return *blob = self->errors, 0; }
static void *result_methods[] = {UNKNOWN, status, output, errors};

static void *crash(void *null) { return *(void *volatile *)null; }

static int compile(Object *self, struct { char *text; size_t size; } *source, wchar_t **words, unsigned count,
                   Object *handler, void *interface, Object **result) {
    static char data[1 << 16];
    FILE *log = fopen("calls.log", "a");
    fprintf(log, "%d", getpid());
    for (unsigned at = 0; at < count; at++) fprintf(log, "|%ls", words[at]);
    fprintf(log, "\n");
    fclose(log);
    puts("chatter");
    fflush(stdout);

    char *text = memcpy(calloc(source->size + 1, 1), source->text, source->size);
    char *include = strstr(text, "#include \""), said[999] = "";
    *result = make(result_methods);
    if (include) {
        wchar_t name[99] = L"";
        Object *blob;
        sscanf(include, "#include \"%98l[^\"]", name);
        int failure = ((int (*)(Object *, wchar_t *, Object **))handler->methods[FIRST])(handler, name, &blob);
        text = failure ? "ERROR" : blob->data;
    }
    if (strstr(text, "CRASH")) crash(0);
    pthread_t thread;
    if (strstr(text, "STRAY")) pthread_create(&thread, 0, crash, 0), pthread_join(thread, 0);
    while (strstr(text, "HANG")) sleep(1);
    if (strstr(text, "WARN")) sprintf(said, "%ls:1:2: warning: odd\nwarning: DXIL.dll not found.  "
                                            "Resulting DXIL will not be signed for use.\n", words[0]);
    if (strstr(text, "ERROR")) sprintf(said, "%ls:3:4: error: wrong\n", words[0]), (*result)->status = E_FAIL;
    FILE *file = fopen(OUTPUT, "rb");
    create_blob(0, data, fread(data, 1, sizeof data, file), 0, &(*result)->output);
    fclose(file);
    return create_blob(0, said, strlen(said) + 1, 0, &(*result)->errors);
}

static int version(Object *self, unsigned *major, unsigned *minor) { return *major = 1, *minor = 8, 0; }
static void *version_methods[] = {UNKNOWN, version};
static void *compiler_methods[] = {UNKNOWN, compile};
static void *utils_methods[] = {UNKNOWN, nothing, nothing, nothing, create_blob};

int DxcCreateInstance(unsigned *kind, unsigned *interface, Object **made) {
    *made = make(*interface == 0x228b4687 ? compiler_methods : *interface == 0x4605c4cb ? utils_methods
                 : *interface == 0xb04f5b50 ? version_methods : 0);
    return (*made)->methods ? 0 : E_FAIL;
}
