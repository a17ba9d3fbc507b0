#include "model/hardware.hpp"

namespace hangdog::model {

std::string device_name(const Gpu& gpu, const std::string& host) {
  return "GPU " + std::to_string(gpu.index) + " on " + host;
}

std::string device_name(const Port& port, const std::string& host) { return port.name + " on " + host; }

std::string name_of_gpu_driver(const std::string& host) { return "the GPU driver on " + host; }

}  // namespace hangdog::model
