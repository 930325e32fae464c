#include "sandbox/proxy/proxy.h"

int main(void)
{
	helper_main(&proxy_program);
}
