#include "CPy.h"
#include "fast_paths.h"

#ifndef Py_GIL_DISABLED
#undef CPyTagged_StealAsObject

PyObject *shaderpipe_integers[KEPT_INTEGERS];

PyObject *shaderpipe_box(CPyTagged value) {
    PyObject *boxed = CPyTagged_StealAsObject(value);
    if (CPyTagged_CheckShort(value) && value >> 1 < KEPT_INTEGERS) shaderpipe_integers[value >> 1] = Py_NewRef(boxed);
    return boxed;
}

#endif
