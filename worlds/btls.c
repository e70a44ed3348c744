/* The transports that the library is built with. */
#include "transports/ofi/ofi.h"
#include "transports/openib/openib.h"
#include "transports/self/self.h"
#include "transports/tcp/tcp.h"
#include "transports/vader/vader.h"

const struct btl_component *const btl_components[] = {
    &btl_self_component, &btl_vader_component, &btl_openib_component,
    &btl_tcp_component,  &btl_ofi_component,   NULL,
};
