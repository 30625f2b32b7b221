// The usual cases of the calls that mypyc's C makes most often, inline. Any other case goes to the call itself.
// setup.py includes this in each compiled module, after mypyc's own headers.

#ifndef Py_GIL_DISABLED

#include "bytearray_extra_ops.h"

// Python keeps the integers up to 256, and allocates the others each time. Ids, opcodes and indices are mostly larger.
#define KEPT_INTEGERS 8192
extern PyObject *shaderpipe_integers[KEPT_INTEGERS];
PyObject *shaderpipe_box(CPyTagged value);

static inline PyObject *quick_box(CPyTagged value) {
    if (likely(CPyTagged_CheckShort(value) && value >> 1 < KEPT_INTEGERS)) {
        PyObject *kept = shaderpipe_integers[value >> 1];
        if (likely(kept != NULL)) {
            Py_INCREF(kept);
            return kept;
        }
    }
    return shaderpipe_box(value);
}

static inline int quick_append(PyObject *list, PyObject *item) {
    Py_ssize_t size = Py_SIZE(list);
    if (unlikely(size >= ((PyListObject *)list)->allocated)) return PyList_Append(list, item);
    Py_INCREF(item);
    ((PyListObject *)list)->ob_item[size] = item;
    Py_SET_SIZE(list, size + 1);
    return 0;
}

// The list keeps its room, since a stack grows again.
static inline PyObject *quick_pop(PyObject *list) {
    Py_ssize_t last = Py_SIZE(list) - 1;
    if (unlikely(last < 0)) return CPyList_PopLast(list);
    Py_SET_SIZE(list, last);
    return ((PyListObject *)list)->ob_item[last];
}

// A tagged integer is unsigned, so a negative index is too large.
static inline bool is_inside(PyObject *sequence, CPyTagged index) {
    return likely(CPyTagged_CheckShort(index) && index >> 1 < (size_t)Py_SIZE(sequence));
}

static inline PyObject *quick_borrow(PyObject *list, CPyTagged index) {
    return is_inside(list, index) ? ((PyListObject *)list)->ob_item[index >> 1] : CPyList_GetItemBorrow(list, index);
}

static inline PyObject *quick_get(PyObject *list, CPyTagged index) {
    if (!is_inside(list, index)) return CPyList_GetItem(list, index);
    PyObject *item = ((PyListObject *)list)->ob_item[index >> 1];
    Py_INCREF(item);
    return item;
}

static inline bool quick_set(PyObject *list, CPyTagged index, PyObject *item) {
    if (!is_inside(list, index)) return CPyList_SetItem(list, index, item);
    PyObject *old = ((PyListObject *)list)->ob_item[index >> 1];
    ((PyListObject *)list)->ob_item[index >> 1] = item;
    Py_DECREF(old);
    return true;
}

static inline bool quick_set_byte(PyObject *bytes, CPyTagged index, CPyTagged value) {
    bool is_byte = (value & ~(CPyTagged)(0xFF << 1)) == 0;
    if (unlikely(!is_byte || !PyByteArray_CheckExact(bytes) || !is_inside(bytes, index))) {
        return CPyByteArray_SetItem(bytes, index, value);
    }
    ((PyByteArrayObject *)bytes)->ob_start[index >> 1] = (char)(value >> 1);
    return true;
}

// With single inheritance, a base is as far from the end of its heir's order of classes as from the end of its own.
static inline int quick_is_instance(PyObject *object, PyTypeObject *type) {
    PyObject *order = Py_TYPE(object)->tp_mro;
    if (likely(order != NULL && type->tp_mro != NULL)) {
        Py_ssize_t at = Py_SIZE(order) - Py_SIZE(type->tp_mro);
        if (likely(at >= 0 && ((PyTupleObject *)order)->ob_item[at] == (PyObject *)type)) return 1;
    }
    return PyType_IsSubtype(Py_TYPE(object), type);
}

#undef PyObject_TypeCheck
#define PyObject_TypeCheck quick_is_instance
#define CPy_TypeCheck(object, type) quick_is_instance(object, (PyTypeObject *)(type))
#define CPyTagged_StealAsObject quick_box
#define PyList_Append quick_append
#define CPyList_PopLast quick_pop
#define CPyList_GetItem quick_get
#define CPyList_GetItemShort quick_get
#define CPyList_GetItemBorrow quick_borrow
#define CPyList_GetItemShortBorrow quick_borrow
#define CPyList_SetItem quick_set
#define CPyByteArray_SetItem quick_set_byte

#endif
