// Other libraries' memory, through the C structures that Arrow and DLPack specify.
#include <unordered_map>
#include <utility>

#include "common.hpp"
#include "core/rows/labels.hpp"

namespace fisherlda::bindings {
namespace {

struct ArrowSchema {
  const char *format, *name, *metadata;
  std::int64_t flags, n_children;
  ArrowSchema **children, *dictionary;
  void (*release)(ArrowSchema*);
  void* private_data;
};

struct ArrowArray {
  std::int64_t length, null_count, offset, n_buffers, n_children;
  const char** buffers;
  ArrowArray **children, *dictionary;
  void (*release)(ArrowArray*);
  void* private_data;
};

struct ArrowArrayStream {
  int (*get_schema)(ArrowArrayStream*, ArrowSchema*);
  int (*get_next)(ArrowArrayStream*, ArrowArray*);
};

template <class T>
struct Owned : T {
  Owned() : T{} {}
  Owned(const Owned&) = delete;
  ~Owned() {
    if (this->release) this->release(this);
  }
};

// The size of a text's offset or view; 0 if the format is not text.
Index text_index_size(std::string_view format) {
  return format == "u" ? 4 : format == "U" ? 8 : format == "vu" ? 16 : 0;
}

// Numbers the distinct texts of all the chunks, in order of appearance.
class TextEncoder {
 public:
  void encode(const ArrowArray& a, Index index_size, Label* codes) {
    const ArrowText text{a.buffers[1] + a.offset * index_size, index_size, a.buffers + 2};
    released([&] {
      std::vector<Label> numbers;
      for (const Index row : encode_text(text, a.length, codes)) {
        const auto [place, is_new] = known_.emplace(text_at(text, row), Label(texts.size()));
        if (is_new) texts.push_back(place->first);
        numbers.push_back(place->second);
      }
      const bool in_order = std::is_sorted(numbers.begin(), numbers.end()) &&
                            (numbers.empty() || numbers.back() < Label(numbers.size()));
      if (!in_order) renumber(codes, a.length, numbers.data());
    });
  }

  std::vector<std::string> texts;

 private:
  std::unordered_map<std::string, Label> known_;
};

// Indices into a dictionary are never negative, so their sign does not matter.
void look_up(const ArrowArray& a, char format, const std::vector<Label>& numbers, Label* codes) {
  const auto with = [&](auto type) {
    const auto* const indices = reinterpret_cast<const decltype(type)*>(a.buffers[1]) + a.offset;
    for (Index i = 0; i < a.length; ++i) codes[i] = numbers.at(indices[i]);
  };
  const char size = char(std::tolower(format));
  size == 'c'   ? with(std::uint8_t())
  : size == 's' ? with(std::uint16_t())
  : size == 'i' ? with(std::uint32_t())
                : with(std::uint64_t());
}

// Each label's number, the texts that they number, and whether some of those may be unused; None
// unless they are text with no nulls.
py::object arrow_labels(const py::capsule& capsule, Index n) {
  auto* const stream =
      static_cast<ArrowArrayStream*>(PyCapsule_GetPointer(capsule.ptr(), "arrow_array_stream"));
  if (!stream) throw py::error_already_set();
  Owned<ArrowSchema> schema;
  if (stream->get_schema(stream, &schema) != 0) return py::none();
  const Index index_size =
      text_index_size((schema.dictionary ? *schema.dictionary : schema).format);
  if (index_size == 0) return py::none();
  py::array_t<Label> codes(n);
  TextEncoder encoder;
  for (Index done = 0;;) {
    Owned<ArrowArray> chunk;
    if (stream->get_next(stream, &chunk) != 0) return py::none();
    if (!chunk.release)
      return done == n
                 ? py::object(py::make_tuple(codes, encoder.texts, schema.dictionary != nullptr))
                 : py::none();
    if (chunk.null_count != 0 || chunk.length > n - done ||
        (chunk.dictionary && chunk.dictionary->null_count != 0))
      return py::none();
    if (chunk.length == 0) continue;
    Label* const to = codes.mutable_data() + std::exchange(done, done + chunk.length);
    if (!chunk.dictionary) {
      encoder.encode(chunk, index_size, to);
      continue;
    }
    std::vector<Label> numbers(chunk.dictionary->length);
    encoder.encode(*chunk.dictionary, index_size, numbers.data());
    look_up(chunk, schema.format[0], numbers, to);
  }
}

struct DLTensor {
  char* data;
  std::int32_t device_type, device_id, ndim;
  std::uint8_t code, bits;
  std::uint16_t lanes;
  std::int64_t *shape, *strides;
  std::uint64_t byte_offset;
};

struct DLManagedTensorVersioned {
  std::uint32_t major, minor;
  void *manager, *deleter;
  std::uint64_t flags;
  DLTensor tensor;
};

const DLTensor* tensor_in(const py::capsule& capsule) {
  if (!PyCapsule_IsValid(capsule.ptr(), "dltensor_versioned"))
    return static_cast<DLTensor*>(PyCapsule_GetPointer(capsule.ptr(), "dltensor"));
  const auto* const versioned = capsule.get_pointer<DLManagedTensorVersioned>();
  require(versioned->major == 1, "The tensor follows an unknown version of DLPack.");
  return &versioned->tensor;
}

// A view that keeps the capsule, and so the tensor, alive; and whether its uint16 are bfloat16.
py::tuple from_dlpack(const py::capsule& capsule) {
  const DLTensor* const t = tensor_in(capsule);
  if (!t) throw py::error_already_set();
  const char kind = t->code < 7 ? "iuf?ucb"[t->code] : '?';
  require(kind != '?' && t->lanes == 1 && t->bits % 8 == 0,
          "The tensor's type cannot be read. Convert it to float32.");
  const Index size = t->bits / 8;
  const Indices shape(t->shape, t->shape + t->ndim);
  Indices strides(t->ndim);
  for (Index i = t->ndim, step = size; i-- > 0; step *= shape[i])
    strides[i] = t->strides ? t->strides[i] * size : step;
  return py::make_tuple(py::array(py::dtype(kind + std::to_string(size)), shape, strides,
                                  t->data + t->byte_offset, capsule),
                        t->code == 4);
}

}  // namespace

void register_interchange(py::module_& m) {
  m.def("arrow_labels", &arrow_labels);
  m.def("from_dlpack", &from_dlpack);
}

}  // namespace fisherlda::bindings
