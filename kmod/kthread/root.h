/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GMP_ROOT_H
#define GMP_ROOT_H

int gmp_root_init(void);
void gmp_root_exit(void);

#endif
