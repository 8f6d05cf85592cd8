// Columns of the caller's table.
#include "bindings/common.hpp"

namespace nostra::bindings {
namespace {

Column::Type type_of(const py::array& array) {
  const auto holds = [&]<class T>(T) { return py::isinstance<py::array_t<T>>(array); };
  if (holds(double{})) return Column::Type::float64;
  if (holds(std::int8_t{})) return Column::Type::int8;
  if (holds(std::int64_t{})) return Column::Type::int64;
  if (holds(std::int32_t{})) return Column::Type::int32;
  if (holds(std::int16_t{})) return Column::Type::int16;
  if (holds(std::uint8_t{})) return Column::Type::uint8;
  if (holds(float{})) return Column::Type::float32;
  throw py::type_error("the core cannot read arrays of " + std::string(py::str(array.dtype())));
}

}  // namespace

Column column_of(const py::array& array) {
  return {static_cast<const char*>(array.data()), array.shape(0), array.strides(0), type_of(array)};
}

std::vector<Column> columns_of(const std::vector<py::array>& arrays) {
  std::vector<Column> columns;
  for (const py::array& array : arrays) {
    Column column = column_of(array);
    if (column.size != arrays[0].shape(0)) throw py::value_error("the columns differ in length");
    for (Index j = 0; j < (array.ndim() == 2 ? array.shape(1) : 1); ++j) {
      if (j > 0) column.data += array.strides(1);
      columns.push_back(column);
    }
  }
  return columns;
}

void bind_data(py::module_& module) {
  module.def("first_infinite", [](const std::vector<py::array>& arrays) {
    const auto columns = columns_of(arrays);
    const CoreCall call;
    return first_infinite(columns);
  });
}

}  // namespace nostra::bindings
