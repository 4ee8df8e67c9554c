#include "client/table.h"

#include <algorithm>

namespace kindling::client {
namespace {

constexpr size_t kGap = 2;
constexpr size_t kNarrowestElastic = 12;

}  // namespace

std::string Table::Render(const Console& console) const {
  const std::vector<size_t> widths = Widths(console.traits(Console::Stream::kOut).columns);
  std::string text;
  if (!columns_.front().title.empty()) {
    std::vector<Cell> heading;
    heading.reserve(columns_.size());
    for (const Column& column : columns_) heading.emplace_back(column.title, Colour::kBold);
    text = RenderRow(console, heading, widths);
  }
  for (const std::vector<Cell>& row : rows_) text += RenderRow(console, row, widths);
  return text;
}

// A column that is left out has the width 0.
std::vector<size_t> Table::Widths(size_t line_width) const {
  std::vector<size_t> widths(columns_.size());
  size_t total = 0;
  for (size_t i = 0; i < columns_.size(); ++i) {
    for (const std::vector<Cell>& row : rows_) {
      widths[i] = std::max(widths[i], ToGlyphs(row.at(i).text).width);
    }
    if (widths[i] == 0 && columns_[i].kind == Column::Kind::kOptional) continue;
    widths[i] = std::max({widths[i], columns_[i].title.size(), size_t{1}});
    total += widths[i] + kGap;
  }
  for (; line_width != 0 && total - kGap > line_width; --total) {
    size_t* widest = nullptr;
    for (size_t i = 0; i < columns_.size(); ++i) {
      const bool elastic = columns_[i].kind >= Column::Kind::kElastic;
      if (elastic && widths[i] > (widest ? *widest : kNarrowestElastic)) widest = &widths[i];
    }
    if (widest == nullptr) break;
    --*widest;
  }
  return widths;
}

std::string Table::RenderRow(const Console& console, const std::vector<Cell>& row,
                             const std::vector<size_t>& widths) const {
  const Cell dash("-", Colour::kDim);
  std::string line;
  size_t spaces_due = 0;
  for (size_t i = 0; i < columns_.size(); ++i) {
    if (widths[i] == 0) continue;
    const Cell& cell = row[i].text.empty() ? dash : row[i];
    const Glyphs glyphs = ToGlyphs(cell.text, widths[i]);
    const size_t padding = widths[i] - glyphs.width;
    const bool to_the_right = columns_[i].kind == Column::Kind::kNumber;
    line.append(spaces_due + (to_the_right ? padding : 0), ' ');
    line += console.Paint(Console::Stream::kOut, glyphs.text, cell.colour);
    spaces_due = kGap + (to_the_right ? 0 : padding);
  }
  line += '\n';
  return line;
}

}  // namespace kindling::client
