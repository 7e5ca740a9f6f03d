/* Text within XML. */
#ifndef CRK_CLI_PLOT_XML_H
#define CRK_CLI_PLOT_XML_H

#include <stdio.h>

/* Writes any bytes as text that is valid in an element or an attribute, with control characters as
 * in messages. With `most` above 0, a text of more characters loses its middle. */
void put_xml(FILE *stream, const char *text, size_t most);

#endif
