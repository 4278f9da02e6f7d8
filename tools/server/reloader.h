#pragma once

#include <thread>

#include "server/protocols/token.h"
#include "server/service/service.h"

namespace infer::server {

/// Handles SIGHUP on a thread of its own. A reload swaps in everything, or nothing.
class Reloader {
 public:
  Reloader(const Settings& settings, Swappable<Token>& token, Service& service, Log& log,
           Metrics& metrics)
      : settings_(settings), token_(token), service_(service), log_(log), metrics_(metrics) {}

 private:
  void run(const std::stop_token& stop);
  void reload(const std::stop_token& stop);

  const Settings& settings_;
  Swappable<Token>& token_;
  Service& service_;
  Log& log_;
  Metrics& metrics_;
  std::jthread thread_{std::bind_front(&Reloader::run, this)};
};

}  // namespace infer::server
