/* The C interface of infer: handles on the C++ objects, whose headers have the details.
 *
 * A function that can fail returns a status, and infer_error_message() then says why. Every handle
 * is freed by its own function, in any order, and freeing NULL does nothing. Pools and models may
 * be shared between threads; every other handle is for one thread at a time.
 *
 * "Settings" are texts such as "max_pixels=50000000", in an array that ends with NULL. The names
 * are those of the command's flags, with underscores, and the values are as those flags take them.
 */
#ifndef INFER_C_H
#define INFER_C_H

/* NOLINTBEGIN: this is C. */
#include <stddef.h>
#include <stdint.h>

#include "infer/export.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Mirrors infer::ErrorCode. Later releases may add to this and the other enumerations. */
typedef enum infer_status {
  INFER_OK = 0,
  INFER_BAD_ARGUMENT = 1,
  INFER_IO_ERROR = 2,
  INFER_BAD_MODEL = 3,
  INFER_UNSUPPORTED_MODEL = 4,
  INFER_BAD_CONFIG = 5,
  INFER_BAD_INPUT = 6,
  INFER_BAD_IMAGE = 7,
  INFER_BAD_OUTPUT = 8,
  INFER_LIMIT_EXCEEDED = 9,
  INFER_OUT_OF_MEMORY = 10,
  INFER_DEVICE_UNAVAILABLE = 11,
  INFER_INTERNAL_ERROR = 12,
  INFER_CANCELLED = 13,
  INFER_TIMED_OUT = 14
} infer_status;

/* Such as "ok" or "bad_image". */
INFER_API const char* infer_status_name(infer_status status);

/* The message of this thread's last failure, valid until the thread's next failure. */
INFER_API const char* infer_error_message(void);

INFER_API const char* infer_version(void);

/* Models */

typedef struct infer_pool infer_pool;
typedef struct infer_model infer_model;

/* Threads for several models to share. 0 means one for each usable core. */
INFER_API infer_status infer_pool_create(int threads, infer_pool** pool);
INFER_API void infer_pool_free(infer_pool* pool);

typedef enum infer_precision {
  INFER_AUTO,
  INFER_FP32,
  INFER_TF32,
  INFER_FP16,
  INFER_FAST
} infer_precision;

/* A field that is 0 or NULL takes its default. Pass NULL as the options for all the defaults. */
typedef struct infer_options {
  size_t size; /* sizeof(infer_options), which catches a header of another release. */
  const char* device;
  int threads;
  infer_precision precision;
  const infer_pool* pool;
  const char* const* extra_outputs; /* Ends with NULL. */
  size_t workspace_limit;
  size_t gpu_memory_limit;
  const char* cache_dir;
  const char* const* cuda_path; /* Ends with NULL. */
  /* Receives notices, on whichever thread is using the model. */
  void (*log)(void* context, const char* message);
  void* log_context;
  /* Settings for the device, the GPU, the limits and `embedding`. They override the fields. */
  const char* const* settings;
} infer_options;

INFER_API infer_status infer_model_load(const char* path, const infer_options* options,
                                        infer_model** model);
INFER_API infer_status infer_model_from_bytes(const void* bytes, size_t size,
                                              const infer_options* options, infer_model** model);
INFER_API void infer_model_free(infer_model* model);

typedef enum infer_type {
  INFER_FLOAT32,
  INFER_FLOAT64,
  INFER_INT8,
  INFER_UINT8,
  INFER_INT32,
  INFER_INT64,
  INFER_BOOL
} infer_type;

/* An input or output as the model file declares it. */
typedef struct infer_tensor_info {
  const char* name;
  infer_type type;
  int rank;             /* -1 if the model does not say. */
  const int64_t* shape; /* -1 marks a free dimension. */
} infer_tensor_info;

/* Both return an array of `*count` elements, valid until `model` is freed. */
INFER_API const infer_tensor_info* infer_model_inputs(const infer_model* model, size_t* count);
INFER_API const infer_tensor_info* infer_model_outputs(const infer_model* model, size_t* count);

/* Where a model runs, and why. The strings are valid until the next call with the same handle. */
typedef struct infer_placement {
  const char* device; /* "cpu" or "cuda:N". */
  const char* reason; /* Why a better device is not in use, or "". */
} infer_placement;

/* Tensors */

typedef struct infer_session infer_session;

/* A dense row-major array. */
typedef struct infer_tensor {
  infer_type type;
  int rank;
  const int64_t* shape;
  void* data;
} infer_tensor;

INFER_API infer_status infer_session_create(const infer_model* model, infer_session** session);
INFER_API void infer_session_free(infer_session* session);

/* Inputs are only read. `*outputs` becomes an array with one tensor for each of the model's
 * outputs. The array and its tensors are valid until the session's next run. */
INFER_API infer_status infer_session_run(infer_session* session, const infer_tensor* inputs,
                                         size_t input_count, const infer_tensor** outputs);

/* Runs the model into the caller's buffers, which must have the right types and shapes. */
INFER_API infer_status infer_session_run_into(infer_session* session, const infer_tensor* inputs,
                                              size_t input_count, const infer_tensor* outputs,
                                              size_t output_count);

/* A request to stop. Any thread may make it, and it cannot be taken back. */
typedef struct infer_stop infer_stop;

INFER_API infer_status infer_stop_create(infer_stop** stop);
INFER_API void infer_stop_request(infer_stop* stop);
INFER_API void infer_stop_free(infer_stop* stop);

/* From now on, a run of the session fails with INFER_CANCELLED once `stop` is requested, and with
 * INFER_TIMED_OUT once it has taken `seconds`. NULL and 0 mean never. */
INFER_API infer_status infer_session_stop_when(infer_session* session, const infer_stop* stop,
                                               double seconds);

/* Where the last run took place, or before the first, where the model is. */
INFER_API infer_status infer_session_placement(infer_session* session, infer_placement* placement);

/* Pictures */

typedef struct infer_classifier infer_classifier;

/* `size` and the defaults work as in infer_options. */
typedef struct infer_classifier_options {
  size_t size;
  const char* labels; /* A file of class names. */
  const char* preset;
  int64_t max_pixels;
  int exact_decode;
  const char* const* settings; /* For classifying, preprocessing and a picture's limits. */
} infer_classifier_options;

typedef enum infer_order { INFER_RGB, INFER_BGR, INFER_RGBA, INFER_BGRA, INFER_GRAY } infer_order;

typedef struct infer_pixels {
  const uint8_t* data;
  int width;
  int height;
  ptrdiff_t stride; /* In bytes. 0 means that rows have no padding. */
  infer_order order;
} infer_pixels;

typedef struct infer_prediction {
  int index;
  float score;
  const char* label; /* Valid until the classifier is freed. */
} infer_prediction;

INFER_API infer_status infer_classifier_create(const infer_model* model,
                                               const infer_classifier_options* options,
                                               infer_classifier** classifier);
INFER_API void infer_classifier_free(infer_classifier* classifier);

/* Both write the top predictions, best first. Set `*count` to the capacity of `predictions`. On
 * return it is the number written: fewer if the model has fewer classes, and 0 after a failure. */
INFER_API infer_status infer_classify(infer_classifier* classifier, const void* picture,
                                      size_t size, infer_prediction* predictions, size_t* count);
INFER_API infer_status infer_classify_pixels(infer_classifier* classifier,
                                             const infer_pixels* picture,
                                             infer_prediction* predictions, size_t* count);

INFER_API infer_status infer_classifier_placement(infer_classifier* classifier,
                                                  infer_placement* placement);

/* Any task: classes, boxes, a mask, a picture or an embedding */

typedef struct infer_predictor infer_predictor;

typedef struct infer_detection {
  int index;
  float score;
  const char* label;
  int box[4]; /* Left, top, width and height, in the pixels of the upright picture. */
} infer_detection;

typedef struct infer_image {
  const uint8_t* data; /* In rows without padding, or NULL. */
  int width;
  int height;
  int channels;   /* 1, 3 for RGB, or 4 for RGBA. */
  int is_classes; /* Each byte is the index of a class. */
} infer_image;

/* Mirrors infer::Answer. Fields that the model's task does not produce are empty. Later releases
 * may add fields. */
typedef struct infer_answer {
  const infer_prediction* predictions;
  size_t prediction_count;
  const infer_detection* detections;
  size_t detection_count;
  infer_image image;
  const float* embedding;
  size_t embedding_length;
  infer_placement placement;
} infer_answer;

/* `settings` takes the same names as infer_classifier_options.settings, and may be NULL. */
INFER_API infer_status infer_predictor_create(const infer_model* model, const char* const* settings,
                                              infer_predictor** predictor);
INFER_API void infer_predictor_free(infer_predictor* predictor);

/* `*answer` is valid until the predictor's next call, and is NULL after a failure. */
INFER_API infer_status infer_predict(infer_predictor* predictor, const void* picture, size_t size,
                                     const infer_answer** answer);
INFER_API infer_status infer_predict_pixels(infer_predictor* predictor, const infer_pixels* picture,
                                            const infer_answer** answer);

/* Verdicts */

typedef struct infer_moderator infer_moderator;

/* No verdict has the value 0, so zeroed memory never reads as INFER_ALLOW. */
typedef enum infer_verdict { INFER_ALLOW = 1, INFER_REVIEW, INFER_BLOCK } infer_verdict;

typedef struct infer_rule_score {
  const char* rule;
  float score;
} infer_rule_score;

/* Mirrors infer::Moderation. Later releases may add fields at the end. */
typedef struct infer_moderation {
  infer_verdict verdict;
  const char* rule;
  float score; /* -1 if the verdict rests on an error. */
  const infer_rule_score* rule_scores;
  size_t rule_count;
  int frames_seen;
  int frames_total;
  int worst_frame;
  double worst_seconds;
  const infer_prediction* predictions;
  size_t prediction_count;
  infer_placement placement;
  infer_status error; /* INFER_OK, or why the picture has no scores. */
  const char* error_message;
  const char* view;
  int view_box[4];
  int views;
  const infer_detection* detections;
  size_t detection_count;
  const float* embedding;
  size_t embedding_length;
  const char* sha256; /* This field and the next three are "" or 0 if they could not be read. */
  const char* format;
  int width;
  int height;
  const char* match; /* The block or allow list's hash that decided the verdict, or "". */
  int match_distance;
  size_t model;
  const char* model_digest;
  const char* policy_digest;
} infer_moderation;

/* `settings` takes policy settings as well as classifier settings, and may be NULL. */
INFER_API infer_status infer_moderator_create(const infer_model* model, const char* const* settings,
                                              infer_moderator** moderator);
/* Combines `count` models into one verdict. The policy's rules refer to them by `names`. */
INFER_API infer_status infer_moderator_create_for_models(const infer_model* const* models,
                                                         const char* const* names, size_t count,
                                                         const char* const* settings,
                                                         infer_moderator** moderator);
INFER_API void infer_moderator_free(infer_moderator* moderator);

/* A bad picture does not fail the call: its result has an `error` and a verdict. `*result` is valid
 * until the moderator's next call, and is NULL if the call fails. */
INFER_API infer_status infer_moderate(infer_moderator* moderator, const void* picture, size_t size,
                                      const infer_moderation** result);

/* See infer::Moderator::censor(). The pixels are valid until the moderator's next call. */
INFER_API infer_status infer_censor(infer_moderator* moderator, const void* picture, size_t size,
                                    infer_image* copy);

#ifdef __cplusplus
}
#endif
/* NOLINTEND */

#endif
