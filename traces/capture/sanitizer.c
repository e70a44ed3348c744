/* AddressSanitizer would end a program in which any library is preloaded ahead of its own. Ours
 * replace nothing that it intercepts. */
const char *sanitizer_options(void) __asm__("__asan_default_options");

__attribute__((visibility("default"))) const char *sanitizer_options(void)
{
    return "verify_asan_link_order=0";
}
