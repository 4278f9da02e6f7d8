// The whole C++ interface of infer.
#pragma once

#include "infer/bytes.h"
#include "infer/classifier.h"
#include "infer/doctor.h"
#include "infer/error.h"
#include "infer/hashes.h"
#include "infer/image.h"
#include "infer/inspect.h"
#include "infer/model.h"
#include "infer/moderator.h"
#include "infer/picture.h"
#include "infer/policy.h"
#include "infer/predictor.h"
#include "infer/preprocessing.h"
#include "infer/session.h"
#include "infer/stop.h"
#include "infer/tensor.h"
