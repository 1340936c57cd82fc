/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GMP_DEV_H
#define GMP_DEV_H

int gmp_dev_init(void);
void gmp_dev_exit(void);

#endif
