#include "bindings/common.hpp"

namespace nostra::bindings {

void bind_cosa(py::module_&) {}

}  // namespace nostra::bindings
