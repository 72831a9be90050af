// Each function here sets its own jump point, so libjpeg's longjmp never crosses Go frames.
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>

#if !__has_include(<jpeglib.h>)
#error "libjpeg-turbo's headers are missing. Install libjpeg-dev (Debian, Ubuntu) or libjpeg-turbo-devel (Fedora), or build with CGO_ENABLED=0."
#endif
#include <jpeglib.h>
#include <jerror.h>
#ifndef LIBJPEG_TURBO_VERSION
#error "This libjpeg is not libjpeg-turbo. Install libjpeg-turbo's headers, or build with CGO_ENABLED=0."
#endif

enum { BRIDGE_OK, BRIDGE_FAILED, BRIDGE_TRUNCATED, BRIDGE_WARNED };

#ifdef D_ARITH_CODING_SUPPORTED
enum { BRIDGE_ARITHMETIC = 1 };
#else
enum { BRIDGE_ARITHMETIC = 0 };
#endif

typedef struct {
    struct jpeg_error_mgr manager;
    jmp_buf jump;
    char message[JMSG_LENGTH_MAX];
    int warning; // the code of the first one, or of a later one that means wrong pixels
} bridge_errors;

typedef struct {
    struct jpeg_decompress_struct jpeg;
    struct jpeg_progress_mgr progress;
    bridge_errors errors;
    size_t header_bytes;
    size_t buffer_bytes; // of the coefficients that libjpeg keeps between scans
    JDIMENSION x, width; // the columns that bridge_decode wrote
} bridge_decoder;

typedef struct {
    struct jpeg_compress_struct jpeg;
    bridge_errors errors;
    unsigned char *data; // the caller frees it
    unsigned long size;
} bridge_encoder;

const char *bridge_version(void);
int bridge_init(bridge_decoder *d);
int bridge_open(bridge_decoder *d, const unsigned char *data, size_t size);
int bridge_decode(bridge_decoder *d, int reduce, int grey, JDIMENSION x, JDIMENSION y, JDIMENSION width,
                  JDIMENSION height, unsigned char *pixels, size_t stride);
int bridge_check(bridge_decoder *d);
int bridge_encode(bridge_encoder *e, unsigned char *pixels, int width, int height, int quality, int subsample);
