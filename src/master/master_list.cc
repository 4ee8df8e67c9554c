#include "master/master_list.h"

#include <algorithm>
#include "kindling/pb/addresses.h"

namespace kindling::master {

pb::MasterList MasterListOf(const MasterOptions& options) {
  pb::MasterList list;
  for (const HostPort& master : options.masters()) *list.add_masters() = ToAddress(master);
  if (!list.masters().empty()) *list.mutable_speaker() = ToAddress(options.address);
  return list;
}

void NameMasters(const MasterOptions& options, pb::DriverDescription& description) {
  const std::vector<HostPort> masters = options.masters();
  if (masters.empty()) return;
  for (pb::KeyValue& property : *description.mutable_properties()) {
    if (property.key() != "spark.master" || !property.value().starts_with("spark://")) continue;
    const Result<std::vector<HostPort>> named = ParseMasterUrl(property.value());
    for (const HostPort& master : masters) {
      if (!named || std::ranges::contains(*named, master)) continue;
      *property.mutable_value() += "," + master.ToString();
    }
  }
}

}  // namespace kindling::master
