//go:build cgo

#include "bridge.h"

// Real progressive files have about ten scans; thousands of empty ones take minutes.
#define MAX_SCANS 500

#define QUOTED(x) #x
#define TEXT(x) QUOTED(x)

const char *bridge_version(void) { return TEXT(LIBJPEG_TURBO_VERSION); }

static void fail(j_common_ptr jpeg, const char *message) {
    bridge_errors *errors = (bridge_errors *)jpeg->err;
    snprintf(errors->message, sizeof errors->message, "%s", message);
    longjmp(errors->jump, BRIDGE_FAILED);
}

static void on_error(j_common_ptr jpeg) {
    char message[JMSG_LENGTH_MAX];
    jpeg->err->format_message(jpeg, message);
    fail(jpeg, message);
}

static int spoils_pixels(int code) {
    return code == JWRN_HUFF_BAD_CODE || code == JWRN_MUST_RESYNC || code == JWRN_BOGUS_PROGRESSION;
}

// When data runs out libjpeg only warns, and fills the image with grey at no cost.
// Its other warnings, such as stray bytes between markers, are common in real data sets.
static void on_message(j_common_ptr jpeg, int level) {
    int code = jpeg->err->msg_code;
    bridge_errors *errors = (bridge_errors *)jpeg->err;
    if (level >= 0) return;
    if (code == JWRN_JPEG_EOF || code == JWRN_HIT_MARKER) longjmp(errors->jump, BRIDGE_TRUNCATED);
    if (errors->warning == 0 || (spoils_pixels(code) && !spoils_pixels(errors->warning))) {
        errors->warning = code;
        jpeg->err->format_message(jpeg, errors->message);
    }
}

static void on_progress(j_common_ptr jpeg) {
    if (((j_decompress_ptr)jpeg)->input_scan_number > MAX_SCANS) fail(jpeg, "more than " TEXT(MAX_SCANS) " scans");
}

static struct jpeg_error_mgr *quiet_errors(bridge_errors *errors) {
    jpeg_std_error(&errors->manager);
    errors->manager.error_exit = on_error;
    errors->manager.emit_message = on_message;
    errors->warning = 0;
    return &errors->manager;
}

#define RETURN_ON_JUMP(owner)                   \
    switch (setjmp((owner)->errors.jump)) {     \
    case BRIDGE_OK: break;                      \
    case BRIDGE_TRUNCATED: return BRIDGE_TRUNCATED; \
    default: return BRIDGE_FAILED;              \
    }

int bridge_init(bridge_decoder *d) {
    d->jpeg.err = quiet_errors(&d->errors);
    RETURN_ON_JUMP(d)
    jpeg_create_decompress(&d->jpeg);
    d->progress.progress_monitor = on_progress;
    d->jpeg.progress = &d->progress;
    return BRIDGE_OK;
}

int bridge_open(bridge_decoder *d, const unsigned char *data, size_t size) {
    // libjpeg keeps tables between images, and a file that lacks its own would be decoded
    // with those of the file before it. So each gets a new object.
    jpeg_destroy_decompress(&d->jpeg);
    if (bridge_init(d) != BRIDGE_OK) return BRIDGE_FAILED;
    RETURN_ON_JUMP(d)
    jpeg_mem_src(&d->jpeg, data, size);
    jpeg_read_header(&d->jpeg, TRUE);
    d->header_bytes = size - d->jpeg.src->bytes_in_buffer;
    d->buffer_bytes = 0;
    for (int c = 0; c < d->jpeg.num_components && jpeg_has_multiple_scans(&d->jpeg); c++)
        d->buffer_bytes += sizeof(JBLOCK) * d->jpeg.comp_info[c].width_in_blocks * d->jpeg.comp_info[c].height_in_blocks;
    return BRIDGE_OK;
}

// JPEG files hold CMYK inverted, as Adobe wrote it, so a colour is its ink times the black.
static void cmyk_to_rgb(unsigned char *pixel, size_t count) {
    for (; count--; pixel += 4)
        for (int c = 0; c < 3; c++) pixel[c] = (pixel[c] * pixel[3] + 127) / 255;
}

static void rgb_to_grey(unsigned char *pixel, size_t count) {
    for (; count--; pixel += 4)
        pixel[0] = pixel[1] = pixel[2] = (19595 * pixel[0] + 38470 * pixel[1] + 7471 * pixel[2] + 32768) >> 16;
}

// widen_grey turns one byte a pixel into four, in place and so from the end.
static void widen_grey(unsigned char *row, size_t count) {
    while (count--) {
        unsigned char value = row[count];
        for (int c = 0; c < 4; c++) row[4 * count + c] = value;
    }
}

// read_rows asks for a row at a time, which is all that libjpeg gives for most files.
static void read_rows(j_decompress_ptr jpeg, JSAMPROW row, size_t stride, JDIMENSION height, int grey) {
    size_t width = jpeg->output_width;
    for (; height--; row += stride) {
        if (jpeg_read_scanlines(jpeg, &row, 1) != 1) fail((j_common_ptr)jpeg, "the decoder made no progress");
        if (jpeg->out_color_space == JCS_CMYK) cmyk_to_rgb(row, width);
        if (jpeg->out_color_space == JCS_GRAYSCALE) widen_grey(row, width);
        else if (grey) rgb_to_grey(row, width);
    }
}

static void decode_crop(bridge_decoder *d, int grey, JDIMENSION x, JDIMENSION y, JDIMENSION width, JDIMENSION height,
                        unsigned char *pixels, size_t stride) {
    j_decompress_ptr jpeg = &d->jpeg;
    jpeg->out_color_space = jpeg->num_components == 4 ? JCS_CMYK : grey ? JCS_GRAYSCALE : JCS_EXT_RGBX;
    jpeg_start_decompress(jpeg);
    if (x + width > jpeg->output_width || y + height > jpeg->output_height)
        fail((j_common_ptr)jpeg, "the crop is outside the image");
    // Colour upsampling takes a crop's edge for the image's, so ask for a column more.
    d->x = x > 0 ? x - 1 : 0;
    d->width = x + width + (x + width < jpeg->output_width) - d->x;
    jpeg_crop_scanline(jpeg, &d->x, &d->width);
    if ((size_t)d->width * 4 > stride) fail((j_common_ptr)jpeg, "the crop is larger than its buffer");
#if LIBJPEG_TURBO_VERSION_NUMBER < 2000000
    // Skipping rows of a progressive file gives wrong pixels in these versions, so they are read and dropped.
    if (jpeg_has_multiple_scans(jpeg)) {
        read_rows(jpeg, pixels, 0, y, grey);
        y = 0;
    }
#endif
    if (y > 0) jpeg_skip_scanlines(jpeg, y);
    read_rows(jpeg, pixels, stride, height, grey);
    jpeg_abort_decompress(jpeg);
}

int bridge_decode(bridge_decoder *d, int reduce, int grey, JDIMENSION x, JDIMENSION y, JDIMENSION width,
                  JDIMENSION height, unsigned char *pixels, size_t stride) {
    RETURN_ON_JUMP(d)
    d->jpeg.scale_num = 1;
    d->jpeg.scale_denom = reduce;
    decode_crop(d, grey, x, y, width, height, pixels, stride);
    return BRIDGE_OK;
}

// bridge_check decodes at an eighth of the size, for which libjpeg still reads every coefficient.
int bridge_check(bridge_decoder *d) {
    j_decompress_ptr jpeg = &d->jpeg;
    RETURN_ON_JUMP(d)
    jpeg->scale_num = 1;
    jpeg->scale_denom = 8;
    jpeg->out_color_space = jpeg->num_components == 4 ? JCS_CMYK : JCS_EXT_RGBX;
    jpeg_start_decompress(jpeg);
    JSAMPARRAY row = jpeg->mem->alloc_sarray((j_common_ptr)jpeg, JPOOL_IMAGE, 4 * jpeg->output_width, 1);
    read_rows(jpeg, row[0], 0, jpeg->output_height, 0);
    jpeg_finish_decompress(jpeg);
    if (d->errors.warning == 0) return BRIDGE_OK;
    return spoils_pixels(d->errors.warning) ? BRIDGE_FAILED : BRIDGE_WARNED;
}

int bridge_encode(bridge_encoder *e, unsigned char *pixels, int width, int height, int quality, int subsample) {
    j_compress_ptr jpeg = &e->jpeg;
    jpeg->err = quiet_errors(&e->errors);
    RETURN_ON_JUMP(e)
    jpeg_create_compress(jpeg);
    jpeg_mem_dest(jpeg, &e->data, &e->size);
    jpeg->image_width = width;
    jpeg->image_height = height;
    jpeg->input_components = 4;
    jpeg->in_color_space = JCS_EXT_RGBX;
    jpeg_set_defaults(jpeg);
    jpeg_set_quality(jpeg, quality, TRUE);
    jpeg->comp_info[0].h_samp_factor = jpeg->comp_info[0].v_samp_factor = subsample ? 2 : 1;
    jpeg_start_compress(jpeg, TRUE);
    while (jpeg->next_scanline < jpeg->image_height) {
        JSAMPROW row = pixels + (size_t)jpeg->next_scanline * width * 4;
        jpeg_write_scanlines(jpeg, &row, 1);
    }
    jpeg_finish_compress(jpeg);
    return BRIDGE_OK;
}
