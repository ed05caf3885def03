/* The version of Oncely's headers, for C and C++. The build takes its version from this file. */
#ifndef ONCELY_VERSION_H
#define ONCELY_VERSION_H

#define ONCELY_VERSION_MAJOR 0
#define ONCELY_VERSION_MINOR 2
#define ONCELY_VERSION_PATCH 0

/* Whether the headers are of this version or a later one: #if ONCELY_VERSION_AT_LEAST(0, 2, 0) */
#define ONCELY_VERSION_AT_LEAST(major, minor, patch)                                      \
  (ONCELY_VERSION_MAJOR * 1000000 + ONCELY_VERSION_MINOR * 1000 + ONCELY_VERSION_PATCH >= \
   (major) * 1000000 + (minor) * 1000 + (patch))

/* The version as a string literal, such as "0.1.0". */
#define ONCELY_VERSION_STRING              \
  ONCELY_DETAIL_TEXT(ONCELY_VERSION_MAJOR) \
  "." ONCELY_DETAIL_TEXT(ONCELY_VERSION_MINOR) "." ONCELY_DETAIL_TEXT(ONCELY_VERSION_PATCH)

#define ONCELY_DETAIL_TEXT(number) ONCELY_DETAIL_QUOTE(number)
#define ONCELY_DETAIL_QUOTE(number) #number

#endif
