// Views of NumPy arrays as columns, and the functions that check, summarise and encode them.
#include "bindings/common.hpp"
#include "data/encoding.hpp"
#include "data/quantiles.hpp"
#include "data/summary.hpp"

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

py::list summarise_columns(const std::vector<py::array>& arrays,
                           const std::vector<Index>& n_categories,
                           const std::vector<std::optional<std::vector<double>>>& probabilities,
                           const Weights& weights) {
  std::vector<SummaryRequest> requests;
  for (const Column& column : columns_of(arrays)) {
    requests.push_back(
        {column, n_categories.at(requests.size()), probabilities.at(requests.size())});
  }
  const double* row_weights = weights_of(weights, requests.at(0).column.size);
  py::list result;
  for (const Summary& summary : in_core([&] { return summarise(requests, row_weights); })) {
    result.append(py::make_tuple(to_array(summary.values), to_array(summary.weights),
                                 summary.missing, summary.complete));
  }
  return result;
}

py::list encode_columns(const std::vector<py::array>& arrays,
                        const std::vector<Array<double>>& points, const std::vector<bool>& bins) {
  std::vector<Encoding> encodings;
  std::vector<py::array> codes;
  for (const Column& column : columns_of(arrays)) {
    const auto own = view(points.at(codes.size()));
    const int bytes = own.size() < 127 ? 1 : own.size() < 32767 ? 2 : 4;
    codes.emplace_back(py::dtype(bytes == 1 ? "i1" : bytes == 2 ? "i2" : "i4"), column.size);
    encodings.push_back(
        {column, own, bins.at(encodings.size()), codes.back().mutable_data(), bytes});
  }
  py::list result;
  for (const Index unmatched : in_core([&] { return encode(encodings); })) {
    result.append(py::make_tuple(codes[result.size()], unmatched));
  }
  return result;
}

}  // namespace

const double* weights_of(const Weights& weights, Index rows) {
  if (weights && weights->size() != rows) throw py::value_error("each row needs one weight");
  return weights ? weights->data() : nullptr;
}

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
  module.def("quantiles", [](const Array<double>& values, const Array<double>& weights,
                             const std::vector<double>& probabilities) {
    Array<double> result(std::ssize(probabilities));
    quantiles(view(values), view(weights), probabilities, result.mutable_data());
    return result;
  });
  module.def("even_ranks",
             [](const Array<double>& values, const Array<double>& weights, Index count) {
               Array<double> result(count);
               even_ranks(view(values), view(weights), count, result.mutable_data());
               return result;
             });
  module.def("first_infinite", [](const std::vector<py::array>& arrays) {
    const auto columns = columns_of(arrays);
    return in_core([&] { return first_infinite(columns); });
  });
  module.def("summarise", summarise_columns);
  module.def("encode", encode_columns);
}

}  // namespace nostra::bindings
