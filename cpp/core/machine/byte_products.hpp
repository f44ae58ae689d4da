// Whether the processor multiplies and adds four pairs of bytes in one instruction: VNNI on x86-64,
// and the dot-product extension on ARM. No build assumes it, so it is asked at run time.
#pragma once

namespace fisherlda {

bool has_byte_products();

}  // namespace fisherlda
