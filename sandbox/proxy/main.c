#include "sandbox/proxy/proxy_protocol.h"

int main(void)
{
	helper_main(&proxy_program);
}
